package scheduling

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/host"
)

// Spec describes the service to its host.
func Spec() host.Spec {
	return host.Spec{
		Name:    "scheduling",
		Summary: "Place the replicas of regions on stores",
		Example: `  # A primary and a standby, on the etcd at 127.0.0.1:2379
  scheduling --name scheduling-1
  scheduling --name scheduling-2 --listen-addr 127.0.0.1:3480

  # Scheduling settings are stored in etcd, and shared by all instances
  tenure scheduling --replicas 5`,
		DefaultPort: 3479,
		Access: map[string]host.Access{
			pb.SchedulingService_Heartbeat_FullMethodName:   host.Stores,
			pb.SchedulingService_GetRegion_FullMethodName:   host.Anyone,
			pb.SchedulingService_ListRegions_FullMethodName: host.Anyone,
			pb.SchedulingService_ListStores_FullMethodName:  host.Anyone,
			pb.SchedulingService_ListMoves_FullMethodName:   host.Anyone,
			// With no settings it only reads. Its handler refuses the other requests.
			pb.SchedulingService_UpdateSettings_FullMethodName: host.Anyone,
		},
		New: func(ctx context.Context, in *host.Instance) (host.Service, error) {
			// Fail at start-up if the stored state is unusable, not when this standby is elected.
			_, _, err := newStorage(in, in.Etcd().Txn).load(ctx)
			return &service{in: in}, err
		},
	}
}

type service struct {
	pb.UnimplementedSchedulingServiceServer
	in      *host.Instance
	primary atomic.Pointer[primary] // nil on a standby
}

func (s *service) Register(server grpc.ServiceRegistrar) {
	pb.RegisterSchedulingServiceServer(server, s)
}

func (s *service) Lead(ctx context.Context, term *election.Term) error {
	p, err := newPrimary(ctx, s.in, term)
	if err != nil {
		return err
	}
	s.primary.Store(p)
	defer s.primary.Store(nil)
	return p.run()
}

// primaryFor returns the primary that should serve a request. It returns a gRPC error if this
// instance is a standby or belongs to another cluster.
func (s *service) primaryFor(clusterID uint64) (*primary, error) {
	if err := s.in.CheckCluster(clusterID); err != nil {
		return nil, err
	}
	if p := s.primary.Load(); p != nil {
		return p, nil
	}
	return nil, s.in.NotLeader()
}
