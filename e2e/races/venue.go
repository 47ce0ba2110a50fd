package races

import (
	"context"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/traces"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A Venue is where races run, and receives their traces. A process can have only one.
type Venue struct {
	*traces.Collector
	// onEtcd and onKube give a stage its lab, if only to be closed, and its store.
	onEtcd func(s *stage, members int)
	onKube func(s *stage)
	// pods means that processes take seconds to start.
	pods bool
}

// members are those of a stage's etcd, numbered as its lab's endpoints are.
type members interface {
	Leader(context.Context) (int, error)
	MoveLeader(context.Context) error
	// Isolate cuts a member off from its peers, but not from clients.
	Isolate(member int) (heal func())
}

func (v *Venue) collect(ctx context.Context, host string) (_ *Venue, err error) {
	if v.Collector, err = traces.Listen(ctx, host+":0"); err != nil {
		return nil, err
	}
	if err := v.CollectOwn(ctx, "tenure-demo"); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Local runs races as processes of this machine. Each run has an etcd in this process, or
// an API server of its own.
func Local(ctx context.Context, programs lab.Programs) (*Venue, error) {
	v := &Venue{
		onEtcd: func(s *stage, members int) {
			l, err := lab.New(s.ctx, programs, claimtest.Config{Members: members})
			s.must(err)
			s.lab, s.members = l, l.Etcd
		},
		onKube: func(s *stage) {
			var err error
			s.lab, err = lab.Empty(programs)
			s.must(err)
			s.kube, err = programs.StartKube(s.ctx, kube.Default)
			s.must(err)
			s.lab.Defer(func() { _ = s.kube.Close() })
			s.namespace, err = s.kube.NewNamespace(s.ctx)
			s.must(err)
		},
	}
	return v.collect(ctx, "127.0.0.1")
}
