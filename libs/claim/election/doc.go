// Package election chooses one primary among candidates, and guards its writes.
//
// An etcd lease cannot be shorter than 2s, is extended when etcd changes leader, and can be deleted
// while its holder still trusts it. So a term uses no lease. The whole election is one key, which
// the primary keeps rewriting: the pulse.
//
// # Guarantees
//
//  1. The primary rewrites the pulse four times per term length, with a guarded
//     write. It may serve until the send time of its last acknowledged pulse
//     plus the term length, less 5% for drift. [Term.Check] tells.
//  2. A standby takes over only after it has seen one revision of the pulse for
//     the primary's whole term length, on its own clock, and its transaction
//     compares that revision. Any change restarts the wait. A candidate that
//     finds no pulse, even the very first candidate, writes one that says "vacant"
//     and then waits for the longest term length that it has seen.
//  3. A clean release stops the work, waits for it, and writes "released". The
//     successor then starts at once.
//  4. [Term.Handover] may name the successor. If that one is dead or slow,
//     the others wait one term length.
//  5. A primary that misses its deadline stops and campaigns again. Every term
//     has a new, larger token, and [Term.Txn] commits only in its own term.
//  6. A primary whose key is deleted, or whose term is revoked, lets the others
//     go first: it waits half a term length longer than they do.
//  7. The takeover and the release also write the term's record, under the key
//     followed by "#history/", if the etcd user may. Package holders reads it.
//
// So two primaries never serve at once, even if the key is deleted (given equal
// term lengths), and a crashed primary is replaced after one term length if etcd
// has a leader. Each term's end is logged, and counted in
// tenure.election.terms.ended, with its cause.
//
// # When etcd is in trouble
//
// One frozen or partitioned follower ends no term, though a standby that was
// watching through it may hear of a release half a term late.
//
// A term survives an outage, or a time without an etcd leader, of up to 60% of its length, and
// never one longer than its length. The outage includes the client's wait to reconnect, which
// package etcdflags keeps short. When etcd is out of space no pulse can be written, so the term
// ends (cause "no_space"). In each case there is no primary until etcd takes writes again;
// candidates keep running, and then elect one.
//
// The pulses of all the terms on one etcd client share transactions, and each keeps its own guard.
// If etcd is too slow for all of them, the oldest terms go on and the others end. Those elections
// get a primary again once etcd has the capacity.
//
// # Assumptions and limits
//
// An election writes four times per term length for ever, so etcd must compact automatically.
// Deadlines make the same assumptions about clocks as those of package claim; guards and tokens
// make none.
//
// Work must start from stored state in each term, never from memory. To answer
// from memory, compute the answer first and call [Term.Check] last. Effects
// outside etcd need the token and a [claim.Fence].
//
// [Term.Txn] may not write the election's key. While a claim holds that key, there
// is no primary.
//
// Deleting the key, or overwriting it with something else, is safe. Writing back
// a copy of an earlier pulse is not, and nor is restoring a snapshot under
// running candidates: one that sees the revision go back stops with
// [claim.ErrRewound]. The command "tenure restore" makes that safe.
package election
