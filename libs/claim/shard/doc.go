// Package shard spreads named shards over whichever workers are alive, and runs a function once for
// each shard that this worker owns.
//
// A worker keeps a term with pulses, as the primary of an election does, and each shard's key names the
// term that owns it. There is no leader: a worker that has more than its share releases shards, and one
// that has less takes those that are free.
//
// # Guarantees
//
//  1. A shard has at most one owner at a time, even if keys are deleted. [Shard.Check] tells whether this
//     process still is that owner.
//  2. Each tenure of a shard has a larger token than the last, and [Shard.Txn] commits only during it.
//  3. Once settled, the workers' counts differ by at most one. A join or a leave moves the fewest shards
//     that achieves that, and interrupts no other shard's work.
//  4. A clean move cancels the work, waits for it to return, and then releases the shard, which the next
//     owner starts at once. A crashed worker's shards are taken one term length after its last pulse.
//  5. While nothing changes, a worker costs etcd one watch, and four writes per term length, however many
//     shards there are.
//  6. A worker whose set of shards is not the fleet's fails at its start with [ErrOtherSet]. [ChangeSet]
//     changes the set under running workers.
//
// # Assumptions and limits
//
// Terms make the same assumptions about clocks as in package election, survive the same outages of etcd,
// and need automatic compaction. If keys are deleted, guarantee 1 needs equal term lengths.
//
// A shard whose key is absent cannot be told from one whose key was just deleted. So the shards of a new
// fleet, and those that are added later, start only after one term length, which is the longest that
// the worker has ever seen in the fleet. That takes up to twice as long if other shards are still waiting.
//
// A worker that is frozen, or whose work is slow to stop after a loss, can still be running when the next
// owner starts. Send [Shard.Token] with any effect outside etcd, and have the receiver check it.
//
// When many shards move, they are told to stop a few at a time, within two seconds. That goes for a
// shutdown too.
//
// Shards are counted, not weighed, and any worker can get any shard. Every worker watches all the others'
// pulses, so a fleet is meant for up to about a hundred workers. A worker that has lost its term joins again
// only when the work of all its shards has returned.
package shard
