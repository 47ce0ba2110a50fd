// Package claim gives one process at a time an exclusive claim on an etcd key, and has etcd check
// that claim in the same transaction as each write.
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
//  2. A holder recognises its own entry (the value at the key) by incarnation,
//     never by name or data. After a missed deadline or a lost reply it takes that
//     entry over with a guarded transaction. An entry without a lease is never its own.
//  3. A crashed holder's entry is waited out for as long as its lease really lasts,
//     which an etcd leader change extends. [Holder.AcquireUnlessLive] concludes that
//     the holder is alive once the lease's expiry has moved twice within one Raft term.
//  4. The local deadline counts from before a renewal is sent, on the monotonic
//     clock, and comes 5% early to allow for clock drift.
//  5. Losing a claim cancels its context, with the cause. The holder watches its
//     key, so a deletion is noticed while the lease still renews. A release
//     deletes only the entry of that one acquisition.
//  6. [Claim.Txn] commits only while that one acquisition is in etcd. A late
//     write fails even if the same holder has acquired the key again. It is
//     never resent, and may not write the claim's own key ([ErrOwnKey]).
//  7. Watches survive compaction and a member that stops answering, and never
//     move to an older revision.
//  8. [Holder.Acquire] serves waiters in order, and a release wakes one of them.
//     A waiter that leaves the key free when it is its turn is passed over within
//     one TTL. The queue only decides who tries, so callers that do not queue
//     are safe beside it, though they can get in ahead.
//  9. Holding claims costs a few requests per TTL for each holder, however many
//     claims it has (except through etcd's grpc-proxy). A loss is noticed at once,
//     or within half a TTL if the holder's watches are on a silent member.
//
// # When etcd is in trouble
//
// The package's own requests do not wait for one frozen or partitioned member: if no answer comes
// soon, a second copy is sent while the first is still pending. Each client has a budget for such
// copies, so that they do not bury an etcd that is only slow. To keep your own requests away from a
// frozen member too, make the client with package etcdflags. With a password, the client does not
// log in again until its auth token expires.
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
// They also assume that etcd keeps a lease for as long as it says. Before 3.5.13, a leader that has
// been replaced, or that resumes after a freeze, may not. Through etcd's grpc-proxy, the longest
// outage that a claim survives is one second shorter, and a client with a password is refused.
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
// process cannot know. The command "tenure restore" keeps tokens growing.
package claim
