package bench

import (
	"context"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// A countingClient is an etcd client that counts its requests. Each message on a stream is one.
type countingClient struct {
	*clientv3.Client
	requests atomic.Int64
}

func (r run) dialCounting(endpoints ...string) *countingClient {
	c := new(countingClient)
	c.Client = r.DialConfig(etcdflags.Config{Endpoints: endpoints, DialOptions: []grpc.DialOption{grpc.WithStatsHandler(c)}})
	return c
}

// requestRate waits for d, and returns the requests per second in that time.
func (c *countingClient) requestRate(ctx context.Context, d time.Duration) float64 {
	before := c.requests.Load()
	harness.Sleep(ctx, d)
	return float64(c.requests.Load()-before) / d.Seconds()
}

func (c *countingClient) HandleRPC(_ context.Context, s stats.RPCStats) {
	if _, ok := s.(*stats.OutPayload); ok {
		c.requests.Add(1)
	}
}

func (*countingClient) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }

func (*countingClient) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }

func (*countingClient) HandleConn(context.Context, stats.ConnStats) {}
