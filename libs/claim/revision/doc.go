// Package revision reads from a shared etcd without ever going back in time, and
// checks that a store gives claims what they need.
//
// # Guarantees
//
// Other writers advance the revision too, so a correct read is not older than
// what was last seen; it is rarely equal to it. A [Reader] keeps that floor.
// Whichever member answers, a read or a watch never shows a state older than the
// floor at its start, and a watch only moves forward from there.
//
// # Limits
//
// A read at the floor may still miss later writes by others: use a plain
// linearizable read for the newest state, and a guard to write on the strength of
// one. The floor lives in memory; to carry it over a restart or to another
// process, pass [Reader.Floor] to [Reader.Observe].
//
// [Check] is a test of a few seconds. It finds a store that lacks a property, but
// cannot prove that one has it under faults.
package revision
