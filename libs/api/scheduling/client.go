package scheduling

import (
	"context"
	"crypto/tls"
	"fmt"
	"iter"
	"strings"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/api/internal/primary"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// ErrClosed is returned by calls on a closed client.
var ErrClosed = primary.ErrClosed

// Config describes a [Client].
type Config struct {
	// Endpoints are addresses of instances, as host:port or URLs. One that is up
	// is enough: the client learns the advertised addresses of the others.
	Endpoints []string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// DialOptions are applied last; use them for tracing or a dialer.
	DialOptions []grpc.DialOption
}

// A Client calls the Scheduling service. It is safe for concurrent use. Each call is retried,
// across failovers, until its context ends. If the service refuses a call, the error has the gRPC
// status code that [pb.SchedulingServiceClient] documents.
type Client struct{ tracker *primary.Tracker }

// New returns a client. It connects in the background.
func New(cfg Config) (*Client, error) {
	tracker, err := primary.New("scheduling", primary.Config(cfg))
	if err != nil {
		return nil, fmt.Errorf("scheduling: %w", err)
	}
	return &Client{tracker}, nil
}

// Close fails the calls in progress, ends the reporters and closes the connections.
func (c *Client) Close() { c.tracker.Close() }

// call calls method on the primary, with the request that build returns for the cluster id.
func call[Req, Resp any](
	ctx context.Context, c *Client,
	method func(pb.SchedulingServiceClient, context.Context, *Req, ...grpc.CallOption) (*Resp, error),
	build func(clusterID uint64) *Req,
) (resp *Resp, err error) {
	if err := c.tracker.Call(ctx, func(ctx context.Context, t primary.Target) error {
		resp, err = method(pb.NewSchedulingServiceClient(t.Conn), ctx, build(t.ClusterID))
		return err
	}); err != nil {
		return nil, fmt.Errorf("scheduling: %w", err)
	}
	return resp, nil
}

// RegionByKey returns the region that holds key.
func (c *Client) RegionByKey(ctx context.Context, key []byte) (*pb.Region, error) {
	resp, err := call(ctx, c, pb.SchedulingServiceClient.GetRegion, func(cluster uint64) *pb.GetRegionRequest {
		return &pb.GetRegionRequest{ClusterId: cluster, By: &pb.GetRegionRequest_Key{Key: key}}
	})
	return resp.GetRegion(), err
}

// RegionByID returns a region.
func (c *Client) RegionByID(ctx context.Context, id uint64) (*pb.Region, error) {
	resp, err := call(ctx, c, pb.SchedulingServiceClient.GetRegion, func(cluster uint64) *pb.GetRegionRequest {
		return &pb.GetRegionRequest{ClusterId: cluster, By: &pb.GetRegionRequest_Id{Id: id}}
	})
	return resp.GetRegion(), err
}

// Regions yields the reported regions in key order, beginning with the one that holds start. It
// reads them page by page, so they are not a snapshot. It stops after yielding an error.
func (c *Client) Regions(ctx context.Context, start []byte) iter.Seq2[*pb.Region, error] {
	return func(yield func(*pb.Region, error) bool) {
		for key := start; ; {
			resp, err := call(ctx, c, pb.SchedulingServiceClient.ListRegions, func(cluster uint64) *pb.ListRegionsRequest {
				return &pb.ListRegionsRequest{ClusterId: cluster, StartKey: key}
			})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, region := range resp.GetRegions() {
				if !yield(region, nil) {
					return
				}
			}
			if key = resp.GetNextKey(); len(key) == 0 {
				return
			}
		}
	}
}

// Stores returns every store, ordered by id.
func (c *Client) Stores(ctx context.Context) (stores []*pb.StoreStatus, err error) {
	for after := uint64(0); ; after = stores[len(stores)-1].GetStore().GetId() {
		resp, err := call(ctx, c, pb.SchedulingServiceClient.ListStores, func(cluster uint64) *pb.ListStoresRequest {
			return &pb.ListStoresRequest{ClusterId: cluster, AfterId: after}
		})
		if err != nil {
			return nil, err
		}
		if len(resp.GetStores()) == 0 {
			return stores, nil
		}
		stores = append(stores, resp.GetStores()...)
	}
}

// Moves returns the current primary's moves: those that ended most recently, and those in progress.
func (c *Client) Moves(ctx context.Context) (*pb.ListMovesResponse, error) {
	return call(ctx, c, pb.SchedulingServiceClient.ListMoves, func(cluster uint64) *pb.ListMovesRequest {
		return &pb.ListMovesRequest{ClusterId: cluster}
	})
}

// Settings returns the settings.
func (c *Client) Settings(ctx context.Context) (*pb.Settings, error) {
	return c.UpdateSettings(ctx, nil)
}

// UpdateSettings stores the fields that are set in changes, and returns all settings.
func (c *Client) UpdateSettings(ctx context.Context, changes *pb.Settings) (*pb.Settings, error) {
	resp, err := call(ctx, c, pb.SchedulingServiceClient.UpdateSettings, func(cluster uint64) *pb.UpdateSettingsRequest {
		return &pb.UpdateSettingsRequest{ClusterId: cluster, Settings: changes}
	})
	return resp.GetSettings(), err
}

// Drain starts moving every replica off a store. The service removes the store permanently once the
// store has confirmed that it is empty. Only a [ReplicaCounter] can confirm that.
func (c *Client) Drain(ctx context.Context, storeID uint64) (*pb.StoreStatus, error) {
	return c.drain(ctx, storeID, false)
}

// CancelDrain puts a draining store back in service.
func (c *Client) CancelDrain(ctx context.Context, storeID uint64) (*pb.StoreStatus, error) {
	return c.drain(ctx, storeID, true)
}

// RemoveGone permanently removes a draining store. The caller asserts that the store will never run
// again. Use it for a store that cannot confirm that it is empty. It is refused while the store
// still reports, or a region may have a peer on it.
func (c *Client) RemoveGone(ctx context.Context, storeID uint64) (*pb.StoreStatus, error) {
	resp, err := call(ctx, c, pb.SchedulingServiceClient.DrainStore, func(cluster uint64) *pb.DrainStoreRequest {
		return &pb.DrainStoreRequest{ClusterId: cluster, GoneStoreId: storeID}
	})
	// A primary of an older release ignores gone_store_id, and looks for store 0.
	if storeID != 0 && err != nil && strings.HasSuffix(err.Error(), "store 0 is not known") {
		return nil, fmt.Errorf("scheduling: store %d was not removed: the primary is too old to remove a store on request", storeID)
	}
	return resp.GetStore(), err
}

func (c *Client) drain(ctx context.Context, storeID uint64, cancel bool) (*pb.StoreStatus, error) {
	resp, err := call(ctx, c, pb.SchedulingServiceClient.DrainStore, func(cluster uint64) *pb.DrainStoreRequest {
		return &pb.DrainStoreRequest{ClusterId: cluster, StoreId: storeID, Cancel: cancel}
	})
	return resp.GetStore(), err
}
