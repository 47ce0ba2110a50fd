// Package steer is a gRPC balancer that keeps an etcd client's requests away from members that have
// gone quiet, that is, stopped answering.
//
// etcd's client sends requests to its members in turn, for as long as their
// connections are open. A frozen or partitioned member keeps its connection open,
// so every few requests wait for it. This balancer also takes the members in turn,
// with three differences:
//
//   - A member that leaves a request unanswered for 50 ms is probed, and gets no
//     more requests until it answers the probe, unless no member does.
//   - A write or a new watch goes only to a member that has answered within the last
//     250 ms. If none has, it waits for the first answer to a probe. So it also
//     waits out an election, where a follower would have forwarded it to a dead leader.
//   - A request with a context from [WithCancelIfStuck] is cancelled when its member stays
//     quiet while another answers.
//
// It never resends a request, and an idle client sends no probes. The probe is a
// linearizable MemberList, which needs no permission and shows that the member can
// reach a quorum. (etcd 3.4 answers it locally, if it knows of a leader.)
package steer
