package races

import (
	"slices"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// launch starts this side's version of the service.
func (s *stage) launch(name string, flags ...string) *lab.Process {
	program, args := s.service, s.lab.InstanceFlags(name, flags...)
	if !s.guarded {
		program, args = "tenure-demo", slices.Insert(args, 0, "unguarded-"+s.service)
	}
	p, err := s.lab.Run(name, program, args...)
	s.must(err)
	return p
}

// An actor is an instance that is called directly, whoever is the primary.
type actor struct {
	lab.Instance
	conn *grpc.ClientConn
}

// start launches an instance and waits until it is a candidate.
func (s *stage) start(name string, flags ...string) actor {
	p := s.launch(name, flags...)
	s.awaitLog(p, "campaigning")
	s.until(name+" has joined the queue", func() bool {
		return s.guarded || slices.ContainsFunc(s.read("primary/", clientv3.WithPrefix()), func(kv *mvccpb.KeyValue) bool {
			return string(kv.Value) == name
		})
	})
	in, err := lab.Serving(s.ctx, p)
	s.must(err)
	conn, err := in.Dial()
	s.must(err)
	s.lab.Defer(func() { _ = conn.Close() })
	return actor{in, conn}
}

// verbose makes an instance log whom it stands by for.
const verbose = "--log-level=debug"

// awaitStandby waits until a guarded candidate has seen a primary. It campaigns before its first look.
func (s *stage) awaitStandby(a, primary actor) {
	if s.guarded {
		s.awaitLog(a.Process, "held_by="+primary.Name+" state=held")
	}
}

// read returns keys of the service.
func (s *stage) read(name string, opts ...clientv3.OpOption) []*mvccpb.KeyValue {
	resp, err := s.lab.Client.Get(s.ctx, lab.Key(s.service, name), opts...)
	s.must(err)
	return resp.Kvs
}

// entry returns the revision of the registration of a's address, or zero.
func (s *stage) entry(a actor) int64 {
	if kvs := s.read("instances/" + a.Address); len(kvs) > 0 {
		return kvs[0].ModRevision
	}
	return 0
}

// ask sends a request for a timestamp. The answer is zero if it was refused.
func (s *stage) ask(a actor) (answer func() tso.Timestamp) {
	stream, err := tsopb.NewTimestampServiceClient(a.conn).Allocate(s.ctx)
	s.must(err)
	s.must(stream.Send(&tsopb.AllocateRequest{Count: 1}))
	s.must(stream.CloseSend())
	return func() tso.Timestamp {
		resp, _ := stream.Recv()
		s.must(s.ctx.Err())
		return tso.Timestamp(resp.GetFirst())
	}
}

// awaitTimestamp asks until a serves.
func (s *stage) awaitTimestamp(a actor) (ts tso.Timestamp) {
	s.until(a.Name+" serves", func() bool {
		ts = s.ask(a)()
		return ts != 0
	})
	return ts
}
