package harness

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A Fault is a way to make a service's primary lose its term.
type Fault struct {
	Name string
	// Clean means that the primary releases its term, so the successor need not wait for it to expire.
	Clean bool

	apply func(Instance)
}

// The faults that [Service.FailOver] can apply.
var (
	Handover  = Fault{"handover", true, func(in Instance) { in.scope.Must(in.Handover(in.scope.Ctx, "")) }}
	Terminate = Fault{"SIGTERM", true, Instance.Terminate}
	Kill      = Fault{"kill -9", false, Instance.Kill}
	Freeze    = Fault{"freeze", false, func(in Instance) { in.scope.Must(in.Freeze()) }}
)

// FailOver applies a fault to the primary, waits for a successor and calls check. Afterwards it
// resumes the former primary if that is frozen, or starts a replacement if it has exited.
func (s *Service) FailOver(fault Fault, check func()) (former, next Instance) {
	former = s.Primary()
	fault.apply(former)
	next = s.Primary(former)
	check()
	if fault.Name == Freeze.Name {
		s.bed.Must(former.Resume())
	}
	if former.Exited() {
		s.Add()
	}
	return former, next
}

// Link returns a proxy to the testbed's etcd, which can be cut or can hold requests back.
func (b *Testbed) Link() *claimtest.Link {
	ip, _ := b.Env.IPs()
	link, err := claimtest.NewLink(ip, b.Client)
	b.Must(err)
	b.Defer(link.Close)
	return link
}

// Calls matches the requests on a link that call a gRPC method, such as "MemberAdd".
func Calls(method string) func(claimtest.Request) bool {
	return func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/"+method) }
}

// Nodes are the members of a testbed's etcd cluster.
type Nodes []*Node

// Leader waits until one of the running nodes is etcd's leader, and returns its index.
func (nodes Nodes) Leader(ctx context.Context) (leader int, err error) {
	err = Poll(ctx, Often, "etcd has a leader", func() bool {
		leader = slices.IndexFunc(nodes, func(n *Node) bool {
			if n.Exited() {
				return false
			}
			status, err := n.bed.Client.Status(ctx, n.ClientURL)
			return err == nil && status.Leader == status.Header.MemberId
		})
		return leader >= 0
	})
	return leader, err
}

// MoveLeader moves etcd's leadership to the node that is offset places after the leader.
func (nodes Nodes) MoveLeader(ctx context.Context, offset int) error {
	return Run(ctx, func(s *Scope) {
		leader, err := nodes.Leader(ctx)
		s.Must(err)
		next, err := nodes[leader].bed.Client.Status(ctx, nodes[(leader+offset)%len(nodes)].ClientURL)
		s.Must(err)
		_, err = s.Dial(nodes[leader].ClientURL).MoveLeader(ctx, next.Header.MemberId)
		s.Must(err)
	})
}

// Freeze stops one node for a time, or until ctx ends: etcd's leader if offset is 0, and otherwise
// the follower that is offset places after it.
func (nodes Nodes) Freeze(ctx context.Context, offset int, length time.Duration) error {
	leader, err := nodes.Leader(ctx)
	if err != nil {
		return err
	}
	node := nodes[(leader+offset)%len(nodes)]
	if err := node.Freeze(); err != nil {
		return err
	}
	Sleep(ctx, length)
	return node.Resume()
}
