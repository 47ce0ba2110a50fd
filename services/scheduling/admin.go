package scheduling

import (
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

// pageBytes is where a list is cut, so that it holds the lock only briefly.
const pageBytes = 128 << 10

// read runs f on the primary's cluster.
func (s *service) read(clusterID uint64, f func(*placement.Cluster, time.Time) error) error {
	p, err := s.serving(clusterID)
	if err != nil {
		return err
	}
	return p.with(func(now time.Time) error { return f(p.cluster, now) })
}

func (s *service) GetRegion(_ context.Context, req *pb.GetRegionRequest) (*pb.GetRegionResponse, error) {
	resp := &pb.GetRegionResponse{}
	return resp, s.read(req.GetClusterId(), func(c *placement.Cluster, now time.Time) error {
		var what string
		switch by := req.GetBy().(type) {
		case *pb.GetRegionRequest_Id:
			resp.Region, what = c.RegionByID(by.Id), fmt.Sprintf("region %d", by.Id)
		case *pb.GetRegionRequest_Key:
			resp.Region, what = c.RegionByKey(by.Key), fmt.Sprintf("the region of key %.100q", by.Key)
		default:
			return status.Error(codes.InvalidArgument, "give an id or a key")
		}
		if resp.Region != nil {
			return nil
		}
		if unheard := c.Unheard(now); unheard != "" {
			return status.Errorf(codes.Unavailable, "%s has not been reported, but %s", what, unheard)
		}
		return status.Errorf(codes.NotFound, "%s has not been reported", what)
	})
}

func (s *service) ListRegions(_ context.Context, req *pb.ListRegionsRequest) (*pb.ListRegionsResponse, error) {
	resp := &pb.ListRegionsResponse{}
	return resp, s.read(req.GetClusterId(), func(c *placement.Cluster, _ time.Time) error {
		size := 0
		for region := range c.Regions(req.GetStartKey()) {
			if size >= pageBytes {
				resp.NextKey = region.GetStartKey()
				break
			}
			resp.Regions, size = append(resp.Regions, region), size+proto.Size(region)
		}
		return nil
	})
}

func (s *service) ListStores(_ context.Context, req *pb.ListStoresRequest) (*pb.ListStoresResponse, error) {
	resp := &pb.ListStoresResponse{}
	return resp, s.read(req.GetClusterId(), func(c *placement.Cluster, now time.Time) error {
		size := 0
		for store := range c.Stores(req.GetAfterId()+1, now) {
			if size >= pageBytes || req.GetAfterId() == math.MaxUint64 {
				break
			}
			resp.Stores, size = append(resp.Stores, store), size+proto.Size(store)
		}
		return nil
	})
}

func (s *service) ListMoves(_ context.Context, req *pb.ListMovesRequest) (*pb.ListMovesResponse, error) {
	resp := &pb.ListMovesResponse{}
	return resp, s.read(req.GetClusterId(), func(c *placement.Cluster, now time.Time) error {
		resp.Moves, resp.HeldBack = c.Moves(now), c.HeldBack(now)
		return nil
	})
}

func (s *service) UpdateSettings(ctx context.Context, req *pb.UpdateSettingsRequest) (*pb.UpdateSettingsResponse, error) {
	resp := &pb.UpdateSettingsResponse{}
	if proto.Size(req.GetSettings()) == 0 {
		return resp, s.read(req.GetClusterId(), func(c *placement.Cluster, _ time.Time) error {
			resp.Settings = c.Settings().Message()
			return nil
		})
	}
	p, err := s.serving(req.GetClusterId())
	if err != nil {
		return nil, err
	}
	propose := func(time.Time) (placement.Settings, error) {
		settings := p.cluster.Settings().With(req.GetSettings())
		return settings, settings.Validate()
	}
	return resp, change(p, propose, p.storage.saveSettings, func(settings placement.Settings, now time.Time) {
		p.cluster.Configure(settings, now)
		p.in.Logger().InfoContext(ctx, "settings stored", "settings", fmt.Sprintf("%+v", settings))
		resp.Settings = settings.Message()
		for _, sess := range p.sessions {
			sess.offer(p.response()) // The interval may have changed.
		}
	})
}

func (s *service) DrainStore(ctx context.Context, req *pb.DrainStoreRequest) (*pb.DrainStoreResponse, error) {
	p, err := s.serving(req.GetClusterId())
	if err != nil {
		return nil, err
	}
	resp := &pb.DrainStoreResponse{}
	propose := func(now time.Time) (placement.Record, error) {
		return p.cluster.Drain(req.GetStoreId(), req.GetCancel(), now)
	}
	return resp, change(p, propose, p.storage.saveRecord, func(record placement.Record, now time.Time) {
		p.cluster.Apply(record, now)
		resp.Store = p.cluster.Store(record.ID, now)
		p.in.Logger().InfoContext(ctx, "store changed", "store", record.ID, "state", resp.Store.GetState().Word())
	})
}
