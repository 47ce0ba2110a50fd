// Package disaggregated is the controller of DisaggregatedSets.
//
// It reaches a set's children only through an [ownership.Client]. The reconciler holds
// no other client that can see them, and a linter rule keeps it so. The guarantees and
// limits are those of that package and of package rollout.
//
// A child's slice, revision and role are read from its name, which cannot be edited.
package disaggregated
