// Package membership adds, moves and removes the members of an etcd cluster, so that
// any number of joins can start at once, be killed at any step and be run again.
//
// # Guarantees
//
//  1. A joiner finds its own member by member id and peer URLs. It never assumes
//     that a member without a name, which has not started yet, is its own.
//  2. It joins as a learner, and is promoted only once it runs and has caught up.
//     Joiners take turns, and wait out etcd's temporary errors, naming the
//     voters that are absent.
//  3. It holds claims on its name and peer URLs. If one of those belongs to another
//     live joiner or to a member, the join is refused, and the error names the holder.
//  4. Before it adds its learner it records that intent, in a key without a lease.
//     A learner that has an intent, but whose joiner's claim is gone, is abandoned,
//     and the next joiner removes it. No other member is ever removed, except by [Leave].
//  5. A join that is run again resumes. With data on disk it starts the member
//     before any request, since the cluster may need it for quorum.
//  6. A failed join removes the member that it added, but only if that member is
//     certainly still a learner.
//  7. Data is never deleted or overwritten. If it belongs to a learner that is known
//     to have been removed before its promotion, it is renamed. Any other data that
//     does not match the cluster is left alone, and the error says why.
//  8. A join succeeds only if a join promoted the member. The member list is no
//     proof of that: only etcd's reply is, or the member's own Raft log.
//  9. Peer URLs that differ from those in the member list are applied by [Move], or
//     refused.
//
// # Limits
//
// etcd cannot make a membership change conditional. Before a removal the remover
// claims the learner's name and reads the member list again, but a promotion
// that lands between that read and the removal makes it remove a voter. That can
// happen only if a joiner or remover lost its claim meanwhile, as in a pause longer than
// the TTL; if etcd applies a promotion or removal after it has timed out; or after a
// promotion by hand. etcd still refuses a removal that would break quorum, and the
// removed member keeps its data.
//
// Likewise, an add that etcd applies long after it has timed out, when its intent has been
// deleted or names another learner, leaves a learner that no join removes. Joins name that
// learner in their messages; remove it with [Leave]. And a joiner that has not yet seen that
// its claim was deleted can be refused wrongly. Run it again.
//
// If a joiner dies between recording its intent and learning its member id, the
// intent names only peer URLs. A learner that someone then adds by hand with
// exactly those URLs is taken for the joiner's.
//
// [Move] needs a quorum, and cannot tell a member from a copy of its data.
//
// With etcd's authentication on, changing membership needs the root role. An etcd
// grpc-proxy that hides the member list is refused with [ErrProxy].
package membership
