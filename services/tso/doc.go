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
//  3. The primary checks its term's deadline after allocating, so every timestamp that it sends was
//     allocated before any successor's term began.
//  4. A clean release lowers the bound to the last timestamp issued, in the same transaction, so
//     handovers do not push timestamps ahead of the clock.
//  5. A bound that is damaged, has vanished, has a newer format or is below what this process has
//     issued stops the service. The service never treats it as zero. The service stops only if a
//     second read, through the Raft log, agrees with the first.
//  6. Requests are rate limited to one millisecond's worth of timestamps per millisecond. So heavy
//     load pushes timestamps at most 20 ms further ahead of the clock.
//
// # Limits
//
// Real-time order depends on the term's deadline, and therefore on the clock assumptions of package
// election. Uniqueness does not.
//
// If all of the service's keys are deleted, or etcd is restored other than by "tenure restore", only
// an instance that was running at the time can detect it. An instance that starts afterwards, even one
// that a supervisor restarts, continues from the clock or the restored bound. Likewise a bound that is
// overwritten with a lower one is detected only if the primary keeps its term for two more seconds.
package tso
