// Package tso is the timestamp service.
//
// # Guarantees
//
// Timestamps are unique and increase in real-time order, across crashes, handovers, pauses and a
// clock that steps either way:
//
//  1. The primary saves an upper bound three seconds ahead, with a guarded write, and never serves
//     past it. A new primary starts above the saved bound.
//  2. That write also compares the bound's revision, so a delayed earlier save of the same term
//     cannot lower it.
//  3. The primary checks its deadline after allocating, so whatever it sends was allocated before
//     any successor began.
//  4. A clean release lowers the bound to the last timestamp issued, in the same transaction, so
//     handovers do not push timestamps ahead of the clock.
//  5. A bound that is damaged, has vanished, has a newer format or is below what this process has
//     issued stops the service. It is never taken as zero. The service stops only if a second read,
//     through the Raft log, agrees with the first.
//  6. Requests use up timestamps no faster than time passes, so they push timestamps at most 20 ms
//     further ahead of the clock.
//
// # Limits
//
// Real-time order rests on the term's deadline, and so on the clock assumptions of package
// election. Uniqueness does not.
//
// Only an instance that was running can tell that all of the service's keys were deleted, or that
// etcd was restored from a snapshot. One started afterwards, even by a supervisor, continues from
// the clock or the restored bound. Likewise a bound that is overwritten with a lower one is
// detected only if the primary keeps its term for two more seconds.
package tso
