// Package revision reads from a shared etcd without ever seeing an older state than before, and
// checks that an etcd-compatible store has the properties that claims need.
//
// # Guarantees
//
// Other writers advance the revision too, so a correct read is at or after the newest revision seen
// so far, and rarely exactly at it. A [Reader] remembers that revision, its floor. Whichever member
// answers, a read or a watch never shows a state older than the floor at its start, and a watch
// only moves forward from there.
//
// # Limits
//
// A read at the floor may still miss later writes by others. Use a plain linearizable read for the
// newest state, and a guarded transaction for a write that depends on what was read. The floor is
// kept only in memory; to carry it over a restart or to another process, pass [Reader.Floor] to
// [Reader.Observe].
//
// [Check] is a test of a few seconds. It finds a store that lacks a property, but
// cannot prove that one has it under faults.
package revision
