package unguarded

import (
	"context"
	"fmt"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A scheduler only adds missing replicas. It saves its settings with a plain Put, and a field
// in memory says whether it leads.
type scheduler struct {
	pb.UnimplementedSchedulingServiceServer
	etcd *clientv3.Client
	key  string

	mu      sync.Mutex
	term    context.Context // nil on a standby
	token   int64
	streams map[uint64]pb.SchedulingService_HeartbeatServer
	regions map[uint64]*pb.Region
}

func (s *scheduler) lead(ctx context.Context, token int64) error {
	s.mu.Lock()
	s.term, s.token, s.streams, s.regions = ctx, token, map[uint64]pb.SchedulingService_HeartbeatServer{}, map[uint64]*pb.Region{}
	s.mu.Unlock()
	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.term = nil
	return ctx.Err()
}

func (s *scheduler) Heartbeat(stream pb.SchedulingService_HeartbeatServer) error {
	req, err := stream.Recv()
	if err != nil {
		return err
	}
	s.mu.Lock()
	term := s.term
	if term != nil {
		s.streams[req.GetStore().GetId()] = stream
		for _, r := range req.GetRegions() {
			s.regions[r.GetId()] = r
		}
		_ = stream.Send(&pb.HeartbeatResponse{Token: s.token})
	}
	s.mu.Unlock()
	if term != nil {
		select {
		case <-term.Done():
		case <-stream.Context().Done():
		}
	}
	return errNotLeader
}

func (s *scheduler) UpdateSettings(ctx context.Context, req *pb.UpdateSettingsRequest) (*pb.UpdateSettingsResponse, error) {
	s.mu.Lock()
	leading := s.term != nil
	s.mu.Unlock()
	if !leading {
		return nil, errNotLeader
	}
	replicas := int(req.GetSettings().GetReplicas())
	if _, err := s.etcd.Put(ctx, s.key, fmt.Sprintf(`{"v":1,"replicas":%d}`, replicas)); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.regions {
		for id := range s.streams {
			if len(r.GetPeers()) < replicas && r.Peer(id) == nil {
				command := &pb.Command{RegionId: r.GetId(), Epoch: r.GetEpoch(), Step: pb.Step_STEP_ADD_LEARNER, StoreId: id}
				_ = s.streams[r.GetLeaderStoreId()].Send(&pb.HeartbeatResponse{Token: s.token, Command: command})
			}
		}
	}
	return &pb.UpdateSettingsResponse{}, nil
}

// Report opens a stream to one instance and obeys every command on it, without comparing tokens.
// A store that does this with every instance needs no way to find the primary.
func Report(ctx context.Context, conn *grpc.ClientConn, store scheduling.Store) error {
	stream, err := pb.NewSchedulingServiceClient(conn).Heartbeat(ctx)
	if err != nil {
		return err
	}
	first := &pb.HeartbeatRequest{Store: store.Describe()}
	for _, id := range store.Leading() {
		first.Regions = append(first.Regions, store.Region(id))
	}
	for err = stream.Send(first); err == nil; {
		var resp *pb.HeartbeatResponse
		resp, err = stream.Recv()
		if command := resp.GetCommand(); command != nil {
			_ = store.Obey(ctx, resp.GetToken(), command)
		}
	}
	return err
}
