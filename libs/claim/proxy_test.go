package claim_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/proxy/grpcproxy"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// startProxy runs what "etcd grpc-proxy" does, and returns the settings of its clients.
func startProxy(t *testing.T, upstream *clientv3.Client) etcdflags.Config {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	OK(t, err)
	address, server := listener.Addr().String(), grpc.NewServer()
	kv, _ := grpcproxy.NewKvProxy(upstream)
	watch, _ := grpcproxy.NewWatchProxy(upstream.Ctx(), zap.NewNop(), upstream)
	lease, _ := grpcproxy.NewLeaseProxy(upstream.Ctx(), upstream)
	cluster, _ := grpcproxy.NewClusterProxy(zap.NewNop(), upstream, address, "")
	pb.RegisterKVServer(server, kv)
	pb.RegisterWatchServer(server, watch)
	pb.RegisterLeaseServer(server, lease)
	pb.RegisterClusterServer(server, cluster)
	pb.RegisterAuthServer(server, grpcproxy.NewAuthProxy(upstream))
	pb.RegisterMaintenanceServer(server, grpcproxy.NewMaintenanceProxy(upstream))
	Go(t, func() error { return server.Serve(listener) })
	t.Cleanup(server.Stop)
	return etcdflags.Config{Endpoints: []string{address}, DialTimeout: time.Minute, Prefix: "/"}
}

func TestClaimIsKeptThroughTheProxy(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	client := Dial(t, startProxy(t, Dial(t, etcd.ClientConfig())))
	const ttl = 5 * time.Second
	c := acquire(t, newHolder(t, client, "holder", ttl), key)
	select {
	case <-c.Context().Done():
		t.Fatal(c.Check())
	case <-time.After(ttl + time.Second):
	}
	_, err := c.Txn(ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
	OK(t, err)
	Delete(t, etcd.Client(), key)
	Is(t, ended(t, c), claim.ErrRevoked)
}

func TestWaiterGetsItsTurnThroughTheProxy(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	client := Dial(t, startProxy(t, Dial(t, etcd.ClientConfig())))
	c := acquire(t, newHolder(t, client, "first", longTTL), key)
	h := newHolder(t, client, "second", longTTL)
	result := Go(t, func() error { _, err := h.Acquire(ctx, key, nil); return err })
	awaitPlaces(t, etcd, 1)
	OK(t, c.Release(ctx))
	OK(t, Next(t, result))
}

func TestManyClaimsAreKeptAndWatchedThroughTheProxy(t *testing.T) {
	_, etcd := start(t, claimtest.Config{})
	var bulkReads atomic.Int64
	client := Dial(t, startProxy(t, Dial(t, etcd.ClientConfig())), Count[*pb.TxnRequest](&bulkReads))
	claims := acquireMany(t, client, 8*time.Second)
	before := bulkReads.Load()
	Eventually(t, "the keys are checked", func() bool { return bulkReads.Load() > before })
	Delete(t, etcd.Client(), claims[7].Key())
	wantLost(t, claims, map[int]error{7: claim.ErrRevoked})
}

// unrenewed is the lease client of a proxy whose own renewals do not reach etcd.
type unrenewed struct {
	clientv3.Lease
	staleReply bool
	asked      atomic.Bool
}

func (l *unrenewed) KeepAlive(_ context.Context, id clientv3.LeaseID) (<-chan *clientv3.LeaseKeepAliveResponse, error) {
	l.asked.Store(true)
	replies := make(chan *clientv3.LeaseKeepAliveResponse, 1)
	time.AfterFunc(10*time.Millisecond, func() {
		if l.staleReply {
			replies <- &clientv3.LeaseKeepAliveResponse{ResponseHeader: new(pb.ResponseHeader), ID: id, TTL: 4}
		}
		close(replies) // The proxy then answers with what is left of the lease.
	})
	return replies, nil
}

func TestClaimThroughTheProxyEndsBeforeItsLease(t *testing.T) {
	for name, staleReply := range map[string]bool{"the reply has what is left": false, "the reply is to an older renewal": true} {
		t.Run(name, func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{})
			upstream := Dial(t, etcd.ClientConfig())
			leases := &unrenewed{Lease: upstream.Lease, staleReply: staleReply}
			upstream.Lease = leases
			// Without watches, only the deadline can end the claim.
			old := acquire(t, newHolder(t, deaf(Dial(t, startProxy(t, upstream))), "first", 4*time.Second), key)

			_, err := newHolder(t, etcd.Client(), "second", longTTL).Acquire(ctx, key, nil)
			OK(t, err)
			// In the lease's last second the proxy answers with a TTL of zero, as for a revoked one.
			Is(t, old.Check(), claim.ErrLost)
			if !leases.asked.Load() {
				t.Error("the proxy was never asked to renew")
			}
		})
	}
}

func TestPasswordThroughTheProxyIsRefusedByName(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{TokenTTL: time.Hour})
	cfg := etcd.ClientConfig()
	cfg.Endpoints = startProxy(t, Dial(t, cfg)).Endpoints
	_, err := newHolder(t, Dial(t, cfg), "holder", longTTL).TryAcquire(ctx, key, nil)
	if err == nil || !strings.Contains(err.Error(), "grpc-proxy") {
		t.Errorf("got error %v, want one that names the proxy", err)
	}
}
