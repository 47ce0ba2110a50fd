// Package fence makes the API server refuse a former leader's writes.
//
// A leader that is frozen, or slow to stop, can still write after its successor has begun. A [Fence]
// is a ValidatingAdmissionPolicy whose parameter is the election's Lease. It refuses the writes of one
// service account unless they come from the holder. It needs Kubernetes 1.30 or later, and no webhook
// or other running program.
//
// [Client.Add] installs a fence and proves that it works. [Fence.Objects] and [Anchor] return its
// objects, for those who keep them in Git.
//
// # Guarantees
//
//  1. Once an API server has seen the Lease change hands, it refuses every create, update, patch,
//     delete and subresource write of the former leader. It also refuses a write that names no holder.
//  2. Standbys can still write the Lease, LeaseCandidates, Events, token and access reviews, and the
//     resources in [Fence.Except].
//  3. No other account is ever refused.
//  4. Add enforces a fence only after dry runs have shown that the present holder passes it, that
//     another does not, and that the server follows the Lease. If it fails, it puts back what was there.
//
// # Limits
//
// This is not a transaction. An API server learns of the Lease through a watch, so for a moment
// after a takeover it still admits the former leader and refuses the new one. That moment is as long
// as the server's watch is behind, and each server has its own. A write that was admitted before the
// takeover can also be stored after it, at the latest when the request times out. A write with a
// resourceVersion is safe from both, if the successor has changed the object.
//
// A fence fails open: nothing is refused while its Lease does not exist, or while a server that has just
// started needs more than a second to list the Leases. It is no defence against a hostile process, which
// could take the Lease or name any term. Admission policies never see writes of admission policies, their
// bindings and webhook configurations, so those are not fenced. Nor is anything outside Kubernetes.
//
// When the last policy binding with a Lease parameter is deleted, an API server stops watching Leases
// until it is restarted. A later fence would then admit a former leader and refuse the real one. The
// [Anchor] prevents that, and [Client.Check] notices it.
package fence
