// Package example is an elected gRPC service that hands out increasing numbers.
// docs/start/template.md explains its parts.
package example

import (
	"context"
	"errors"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/example/sequencepb"
	"github.com/tenure/tenure/services/host"
)

// Spec describes the service to its host.
func Spec() host.Spec {
	return host.Spec{
		Name: "sequence", Summary: "Hand out increasing numbers", DefaultPort: 3579,
		// Only admins may call a method that is not listed.
		Access: map[string]host.Access{sequencepb.SequenceService_Next_FullMethodName: host.Anyone},
		New:    func(_ context.Context, in *host.Instance) (host.Service, error) { return &service{in: in}, nil },
	}
}

type service struct {
	sequencepb.UnimplementedSequenceServiceServer
	in   *host.Instance
	term atomic.Pointer[election.Term] // nil on a standby
}

func (s *service) Register(server grpc.ServiceRegistrar) {
	sequencepb.RegisterSequenceServiceServer(server, s)
}

// Lead runs for one term as primary. Load any state from etcd here, and drop it on return.
func (s *service) Lead(ctx context.Context, term *election.Term) error {
	s.term.Store(term)
	defer s.term.Store(nil)
	<-ctx.Done()
	return nil
}

func (s *service) Next(ctx context.Context, _ *sequencepb.NextRequest) (*sequencepb.NextResponse, error) {
	term := s.term.Load()
	if term == nil {
		return nil, s.in.NotLeader()
	}
	// The number is the key's version, which etcd raises with each write. etcd refuses the
	// write if the term is over.
	key := s.in.Key("counter")
	// Retrying is safe, because a repeated write only skips a number. So a write that is stuck on
	// an etcd member that does not answer is sent to another.
	resp, err := claim.Retry(ctx, s.in.Etcd(), func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return term.Txn(ctx).Then(clientv3.OpPut(key, `{"v":1}`), clientv3.OpGet(key)).Commit()
	})
	switch {
	case errors.Is(err, claim.ErrLost):
		return nil, s.in.NotLeader()
	case err != nil:
		return nil, status.Error(codes.Unavailable, err.Error())
	default:
		return &sequencepb.NextResponse{Number: resp.Responses[1].GetResponseRange().Kvs[0].Version}, nil
	}
}
