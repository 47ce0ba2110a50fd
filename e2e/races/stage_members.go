package races

import (
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/membership"
)

func (s *stage) node(name string) *lab.Node {
	n, err := s.lab.NewNode(s.ctx, name)
	s.must(err)
	return n
}

// join starts this side's joiner.
func (s *stage) join(n *lab.Node, endpoint string) {
	flag := "--join=http://" + strings.TrimPrefix(endpoint, "http://")
	if s.guarded {
		s.must(n.Start(flag))
	} else {
		// Longer than the guarded side waits for a dead joiner's claim.
		s.must(n.Run("tenure-demo", "unguarded-join", flag, "--timeout=7s"))
	}
}

// joined waits for a joiner's verdict.
func (s *stage) joined(n *lab.Node) bool {
	s.until(n.Name+" joins or fails", func() bool { return n.Exited() || n.Logged(lab.Joined) != "" })
	return !n.Exited()
}

// member returns the member at n's peer URL, if there is one.
func (s *stage) member(n *lab.Node) (membership.Member, bool) {
	list, err := s.lab.Client.MemberList(s.ctx)
	s.must(err)
	for _, m := range membership.Members(list) {
		if slices.Contains(m.PeerURLs, n.PeerURL) {
			return m, true
		}
	}
	return membership.Member{}, false
}

func calls(method string) func(claimtest.Request) bool {
	return func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/"+method) }
}

func (s *stage) clientOf(member int) *clientv3.Client {
	client, err := s.lab.Dial(s.ctx, etcdflags.Config{Endpoints: s.lab.Endpoints[member : member+1]})
	s.must(err)
	return client
}
