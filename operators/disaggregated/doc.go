// Package disaggregated is the controller of DisaggregatedSets.
//
// It reads and writes a set's children only through an [ownership.Client]. The reconciler has no
// other client that can see them, and a linter rule enforces that. Its guarantees and limits are
// those of packages ownership and rollout.
//
// A child's slice, revision and role are read from its name, which cannot be edited.
package disaggregated
