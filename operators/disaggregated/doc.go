// Package disaggregated is the controller of DisaggregatedSets.
//
// It writes a set's children only through an [ownership.Client]. The reconciler has no other client
// that can write them, and a linter rule enforces that. It reads other objects only to find orphans
// to adopt. Its guarantees and limits are those of packages ownership and rollout.
//
// A child's slice, revision and role are read from its name, which cannot be edited.
package disaggregated
