package scheduling

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/scheduling/placement"
)

// pageBytes is the size at which a page of a list ends, so that a request holds the lock only
// briefly.
const pageBytes = 128 << 10

// listedDisputes is how many disputes ListMoves describes.
const listedDisputes = 16

// read runs f on the primary's cluster.
func (s *service) read(clusterID uint64, f func(*placement.Cluster, time.Time) error) error {
	p, err := s.primaryFor(clusterID)
	if err != nil {
		return err
	}
	return p.withCluster(func(now time.Time) error { return f(p.cluster, now) })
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
		if missing := c.MissingReports(now); missing != "" {
			return status.Errorf(codes.Unavailable, "%s has not been reported, but %s", what, missing)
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
	p, err := s.primaryFor(req.GetClusterId())
	if err != nil {
		return nil, err
	}
	resp := &pb.ListStoresResponse{}
	return resp, p.withCluster(func(now time.Time) error {
		size := 0
		for store := range p.cluster.Stores(req.GetAfterId()+1, now) {
			if size >= pageBytes || req.GetAfterId() == math.MaxUint64 {
				break
			}
			refusals := p.refusals[store.GetStore().GetId()]
			store.Refusals, store.LastRefusal = refusals.count, refusals.last
			resp.Stores, size = append(resp.Stores, store), size+proto.Size(store)
		}
		return nil
	})
}

func (s *service) ListMoves(_ context.Context, req *pb.ListMovesRequest) (*pb.ListMovesResponse, error) {
	resp := &pb.ListMovesResponse{}
	return resp, s.read(req.GetClusterId(), func(c *placement.Cluster, now time.Time) error {
		resp.Moves, resp.HeldBack = c.Moves(now), c.HeldBack(now)
		disputes := c.Disputes()
		resp.Disputes, resp.DisputeCount = disputes[:min(len(disputes), listedDisputes)], uint64(len(disputes))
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
	if err := s.in.Authorize(ctx, host.Admins); err != nil {
		return nil, err
	}
	p, err := s.primaryFor(req.GetClusterId())
	if err != nil {
		return nil, err
	}
	propose := func(time.Time) (placement.Settings, error) {
		settings := p.cluster.Settings().With(req.GetSettings())
		return settings, settings.Validate()
	}
	err = change(p, propose, p.storage.saveSettings, func(settings placement.Settings, now time.Time) {
		p.cluster.Configure(settings, now)
		resp.Settings = settings.Message()
		for _, sess := range p.sessions {
			sess.tryEnqueue(p.response()) // The interval may have changed.
		}
	})
	p.audit(ctx, err, "settings stored", slog.String("changes", prototext.MarshalOptions{}.Format(req.GetSettings())))
	return resp, err
}

func (s *service) DrainStore(ctx context.Context, req *pb.DrainStoreRequest) (*pb.DrainStoreResponse, error) {
	p, err := s.primaryFor(req.GetClusterId())
	if err != nil {
		return nil, err
	}
	id, action := req.GetStoreId(), "drain requested"
	propose := func(now time.Time) (placement.Record, error) { return p.cluster.Drain(id, req.GetCancel(), now) }
	switch {
	case req.GetGoneStoreId() != 0 && (id != 0 || req.GetCancel()):
		return nil, status.Error(codes.InvalidArgument, "gone_store_id cannot be combined with store_id or cancel")
	case req.GetGoneStoreId() != 0:
		id, action = req.GetGoneStoreId(), "store removed"
		propose = func(now time.Time) (placement.Record, error) { return p.cluster.RemoveGone(id, now) }
	case req.GetCancel():
		action = "drain cancelled"
	}
	resp := &pb.DrainStoreResponse{}
	err = change(p, propose, p.storage.saveRecord, func(record placement.Record, now time.Time) {
		// A request about a store that was removed earlier changes nothing.
		if p.cluster.Store(id, now).GetState() == pb.StoreState_STORE_STATE_REMOVED {
			action = "store was removed already"
		}
		p.applyRecord(record, now)
		resp.Store = p.cluster.Store(id, now)
	})
	p.audit(ctx, err, action, slog.Uint64("store", id))
	return resp, err
}

// audit logs a change together with its caller. err is the result of the change; a change that was
// refused is not logged.
func (p *primary) audit(ctx context.Context, err error, action string, what slog.Attr) {
	caller := slog.String("caller", host.Caller(ctx))
	if err == nil {
		p.in.Logger().LogAttrs(ctx, slog.LevelInfo, action, what, caller)
	} else if errors.Is(err, errOutcomeUnknown) {
		p.in.Logger().LogAttrs(ctx, slog.LevelWarn, "a change may have been stored", slog.String("change", action), what, caller)
	}
}
