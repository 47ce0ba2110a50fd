package races

import (
	"context"
	"net/url"
	"slices"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/pods"
)

// OnPods runs races as pods, from a director's pod. Each run has a namespace, and its etcd is
// pods of "tenure node".
func OnPods(ctx context.Context) (*Venue, error) {
	director, err := pods.Self()
	if err != nil {
		return nil, err
	}
	prepare := func(s *stage) {
		site, err := director.NewSite(s.ctx)
		s.must(err)
		s.namespace = site.Namespace
		s.lab, err = lab.At(site)
		s.must(err)
	}
	v := &Venue{
		pods: true,
		onEtcd: func(s *stage, members int) {
			prepare(s)
			nodes, err := s.lab.StartNodes(s.ctx, max(members, 1))
			s.must(err)
			s.members = podMembers{s, nodes}
		},
		onKube: func(s *stage) {
			prepare(s)
			var err error
			s.kube, err = kube.Attach(s.ctx, director.Server, s.namespace)
			s.must(err)
		},
	}
	return v.collect(ctx, director.IP)
}

type podMembers struct {
	*stage
	nodes []*lab.Node
}

func (m podMembers) Leader(ctx context.Context) (int, error) {
	leader, err := m.lab.Leader(ctx, m.nodes)
	return slices.Index(m.nodes, leader), err
}

func (m podMembers) MoveLeader(ctx context.Context) error {
	from, err := m.Leader(ctx)
	m.must(err)
	next, _ := m.member(m.nodes[(from+1)%len(m.nodes)])
	_, err = m.clientOf(from).MoveLeader(ctx, uint64(next.ID))
	return err
}

func (m podMembers) Isolate(member int) (heal func()) {
	peers, err := url.Parse(m.nodes[member].PeerURL)
	m.must(err)
	undo, err := pods.Cut(m.nodes[member].PID(), peers.Port())
	m.must(err)
	return func() { m.must(undo()) }
}
