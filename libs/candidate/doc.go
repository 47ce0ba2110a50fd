// Package candidate is a replica's side of a coordinated election on Kubernetes. The replica
// registers a LeaseCandidate, Tenure's election controller chooses the holder of an ordinary Lease,
// and [Candidate.Run] runs the work for as long as this process holds that Lease.
//
// # Guarantees
//
//  1. A term begins when the process accepts the Lease, by writing its incarnation (a random
//     identity) into it with a conditional update. If two processes have the same name, only one of
//     them succeeds.
//  2. That write's resourceVersion is the term's [Token]. It grows with every term, even if
//     the Lease is deleted and created again.
//  3. Unless the previous holder is known to have released the Lease or let it expire, the work
//     starts only after one Lease duration.
//  4. A term ends two thirds of a Lease duration after its last successful renewal was sent. The
//     remaining third gives the work time to stop.
//  5. A holder steps down by cancelling the work, waiting for it to return, and then releasing the
//     Lease. It keeps renewing while it waits, for at most [Config.StopTimeout]. The release is a
//     conditional update, so it never overwrites a successor.
//  6. A holder keeps leading while the election controller is down. With [Config.FallbackAfter] it also
//     gets a successor, and all of the above still holds.
//  7. With [Config.Fenced] and a fence by term (see package fence), an API server that has seen the
//     Lease change hands refuses the former term's writes. The work starts only once its own server
//     has seen that.
//  8. A client made from [Term.RESTConfig] sends no write once the term is over.
//
// # Limits
//
// A process that is frozen, or whose work is slow to stop after its term has ended, can overlap with
// its successor. Without a fence, a write that was already on its way lands. A fence refuses it, but is
// not a transaction: a write still lands if it was admitted before the takeover, or if it reaches
// another API server that has not seen the takeover yet. A receiver outside Kubernetes must compare
// tokens.
//
// Deadlines assume that clocks run at about the same rate and do not stop; they need not show the
// same time. After a Lease is deleted, the new holder's wait is long enough only if the former
// holder's Lease duration was no longer than its own. Restoring the cluster's etcd from a backup
// can make tokens go back.
package candidate
