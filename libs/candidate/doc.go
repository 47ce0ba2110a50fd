// Package candidate is a replica's side of a coordinated election on Kubernetes. The
// replica declares itself, Tenure's election controller chooses the holder of an ordinary
// Lease, and [Candidate.Run] runs the work for as long as this process holds it.
//
// # Guarantees
//
//  1. A term begins with a conditional write of this process's incarnation. Of two
//     processes with one name, only one succeeds.
//  2. That write's resourceVersion is the term's [Token]. It grows with every term, even if
//     the Lease is deleted and created again.
//  3. Unless the predecessor is known to have released or expired, the work starts only
//     after one Lease duration.
//  4. A term ends two thirds of a Lease duration after its last successful renewal was
//     sent. The rest is for the work to stop in.
//  5. To step down it stops the work, waits for it, and then releases. It renews
//     meanwhile, and the release is conditional, so it never erases a successor.
//  6. The holder needs no controller to go on leading.
//
// # Limits
//
// A Kubernetes write cannot be conditional on the Lease. So a process that is frozen, or
// whose work is slow to stop after its term has ended, can overlap with its successor. Only
// a receiver that compares tokens is safe from that.
//
// Deadlines assume that clocks run at about the same rate, and keep running; what time they
// show does not matter. After a Lease is deleted, the wait covers the former holder only if
// that had no longer a duration. Restoring the cluster's etcd can rewind tokens.
package candidate
