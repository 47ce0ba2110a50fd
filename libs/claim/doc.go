// Package claim holds names in etcd exclusively, and makes etcd check the hold
// in the same step as each write.
//
// A [Holder] is one incarnation of one process. It acquires [Claim]s on keys,
// all on one lease. Each claim has a [Token], larger than that of any earlier
// claim on its key. Package registry claims addresses with it, and package
// election chooses a primary.
//
// # Guarantees
//
//  1. Acquiring is one create-if-absent transaction. A refusal is a [*HeldError]
//     that names the holder. A lease granted for a failed attempt is revoked.
//  2. A holder knows its own entry by incarnation, never by name or data. After
//     a missed deadline or a lost reply it takes that entry over with a guarded
//     transaction. An entry without a lease is never its own.
//  3. A stale entry is waited out for as long as its lease really lasts, which
//     an etcd leader change extends. [Holder.AcquireUnlessLive] fails once the
//     lease's expiry has moved twice within one Raft term.
//  4. The local deadline counts from before a renewal is sent, on the monotonic
//     clock, and gives up 5% for drift.
//  5. Losing a claim cancels its context, with the cause. The holder watches its
//     key, so a deletion is noticed while the lease still renews. A release
//     deletes only the entry of that one acquisition.
//  6. [Claim.Txn] commits only while that one acquisition is in etcd. A late
//     write fails even if the same holder has acquired the key again. It is
//     never resent, and may not write the claim's own key ([ErrOwnKey]).
//  7. Watches survive compaction and a silent member, and never move to an
//     older revision.
//
// # When etcd is in trouble
//
// The package's own requests do not wait for one frozen or partitioned member: they
// are sent again beside the first. To keep yours away from it too, make the client
// with package etcdflags. With a password, nothing logs in until the token expires.
//
// Without an etcd leader, or without etcd, acquiring waits for as long as its
// context allows. Claims survive an outage that ends before their deadline (at
// least 60% of the TTL away) and otherwise end with [ErrExpired]; acquiring
// again then succeeds at once, with a new token. When etcd is out of space,
// claims stay held and can be released, while acquiring, and any transaction with
// a put in Then, fails with rpctypes.ErrNoSpace.
//
// # Assumptions and limits
//
// Deadlines assume that clocks run within 5% of each other's rate and that the
// monotonic clock keeps running, which it does not while a machine is
// suspended. Guards and tokens assume neither.
//
// They also assume that etcd keeps a lease for as long as it says, which before
// 3.5.13 a deposed or thawed leader does not. Through etcd's grpc-proxy, a claim
// survives an outage that is one second shorter, and a password is refused.
//
// If a claim's key or lease is removed from outside, a successor can start
// before the holder hears of it. The former holder's writes fail, but both may
// be running; package election closes that gap.
//
// The guard covers etcd only. Send the token with any other effect, and check
// it at the receiver with a [Fence].
//
// The guard does not order one holder's own writes: one that timed out can land
// after its retry. Add comparisons where that matters.
//
// An acquisition that lands after its caller gave up is removed in the
// background, if it lands within ten TTLs. A later one blocks others until the
// holder acquires that key again or closes.
//
// Restoring etcd from a snapshot can rewind tokens. A holder that sees the
// revision go back, in several reads in a row, fails with [ErrRewound]; a new
// process cannot know.
package claim
