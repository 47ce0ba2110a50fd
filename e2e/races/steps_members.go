package races

import (
	"slices"
	"strings"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/membership"
)

// startJoin starts a node that joins the cluster at an endpoint.
func (r *run) startJoin(n *harness.Node, endpoint string) {
	// --timeout makes the unguarded joiner keep retrying for longer than the guarded joiner has to
	// wait for a dead joiner's claim to expire.
	n.Process = r.startVariant(n.Name, "tenure node", "unguarded-join --timeout=7s",
		append(n.Flags(), "--join=http://"+strings.TrimPrefix(endpoint, "http://"))...)
}

// awaitJoin waits until a node has joined or has given up, and reports whether it has joined.
func awaitJoin(n *harness.Node) bool { return n.AwaitLogOrExit(harness.Joined) && !n.Exited() }

// findMember returns the etcd member at a node's peer URL, if there is one.
func (r *run) findMember(n *harness.Node) (membership.Member, bool) {
	list, err := r.Client.MemberList(r.Ctx)
	r.Must(err)
	for _, m := range membership.Members(list) {
		if slices.Contains(m.PeerURLs, n.PeerURL) {
			return m, true
		}
	}
	return membership.Member{}, false
}

func (r *run) requireVoter(n *harness.Node) {
	m, _ := r.findMember(n)
	r.Require(m.Name == n.Name && !m.Learner, "%s reported success, but etcd does not list it as a voter", n.Name)
}
