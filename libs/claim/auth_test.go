package claim_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// countWatches counts the watches of client that etcd has answered.
func countWatches(client *clientv3.Client) *atomic.Int64 {
	w := &countingWatcher{Watcher: client.Watcher}
	client.Watcher = w
	return &w.opened
}

type countingWatcher struct {
	clientv3.Watcher
	opened atomic.Int64
}

func (w *countingWatcher) Watch(ctx context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	defer w.opened.Add(1)
	return w.Watcher.Watch(ctx, key, opts...)
}

func TestRenewalsAndWatchesDoNotLogIn(t *testing.T) {
	for name, dial := range Dialers {
		t.Run(name, func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{TokenTTL: time.Hour})
			var logins atomic.Int64
			client := dial(t, etcd.ClientConfig(), Count[*pb.AuthenticateRequest](&logins))
			watches := countWatches(client)
			h := newHolder(t, client, "holder", 4*time.Second)

			// Each claim lasts long enough to be watched. Its end would close the stream, since
			// etcd's client closes a stream with its last watch.
			const claims = 20
			for range claims {
				before := watches.Load()
				c := acquire(t, h, key)
				Eventually(t, "the claim is watched", func() bool { return watches.Load() > before })
				OK(t, c.Release(ctx))
			}
			// A stream that is slow to open is replaced, so a busy machine may add a few.
			if n := logins.Load(); n > claims/4 {
				t.Errorf("%d claims took %d logins", claims, n)
			}

			before := logins.Load()
			time.Sleep(4 * time.Second) // four renewals
			if n := logins.Load() - before; n > 0 {
				t.Errorf("renewals took %d logins", n)
			}
			wantLeases(t, etcd.Client(), 1)
		})
	}
}

func TestClaimOutlivesItsTokens(t *testing.T) {
	for name, dial := range Dialers {
		t.Run(name, func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{TokenTTL: 2 * time.Second})
			// This user may touch nothing but its own keys.
			root := etcd.Client()
			_, err := root.RoleAdd(ctx, "worker")
			OK(t, err)
			_, err = root.RoleGrantPermission(ctx, "worker", "/test/", "/test0", clientv3.PermissionType(clientv3.PermReadWrite))
			OK(t, err)
			_, err = root.UserAdd(ctx, "worker", "secret")
			OK(t, err)
			_, err = root.UserGrantRole(ctx, "worker", "worker")
			OK(t, err)
			cfg := etcd.ClientConfig()
			cfg.User, cfg.Password = "worker", "secret"
			client := dial(t, cfg)

			const ttl = 5 * time.Second
			c := acquire(t, newHolder(t, client, "holder", ttl), key)
			select {
			case <-c.Context().Done():
				t.Fatal(c.Check())
			case <-time.After(ttl + time.Second):
			}

			// The stream of the first watch has an expired token by now. With this TTL,
			// only a watch can find the deletion in time.
			watches := countWatches(client)
			later := acquire(t, newHolder(t, client, "holder", time.Hour), "/test/later")
			Eventually(t, "the claim is watched", func() bool { return watches.Load() > 0 })
			Delete(t, root, later.Key())
			Is(t, ended(t, later), claim.ErrRevoked)
			OK(t, c.Check())
		})
	}
}

func TestBurstWithAnExpiredTokenDoesNotLogInForEachRequest(t *testing.T) {
	for name, dial := range Dialers {
		t.Run(name, func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{TokenTTL: time.Hour})
			var (
				logins  atomic.Int64
				expired atomic.Bool
			)
			client := dial(t, etcd.ClientConfig(),
				Intercept(func(_ context.Context, _ *pb.AuthenticateRequest, _ any, send func() error) error {
					logins.Add(1)
					time.Sleep(100 * time.Millisecond) // as at etcd's default bcrypt cost
					defer expired.Store(false)
					return send()
				}),
				Intercept(func(_ context.Context, _ *pb.RangeRequest, _ any, send func() error) error {
					if expired.Load() {
						return rpctypes.ErrGRPCInvalidAuthToken
					}
					return send()
				}))
			logins.Store(0)
			expired.Store(true)

			const requests = 100
			var readers sync.WaitGroup
			for i := range requests {
				readers.Go(func() {
					if _, err := claim.Current(ctx, client, fmt.Sprint(key, i)); err != nil {
						t.Error(err)
					}
				})
			}
			readers.Wait()
			if n := logins.Load(); n == 0 || n > requests/10 {
				t.Errorf("%d requests took %d logins", requests, n)
			}
		})
	}
}

func TestLoginThatIsRefusedForItsExpiredTokenIsSentWithoutOne(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{TokenTTL: 2 * time.Second})
	// Refuse a login that carries a token, as etcd 3.4.23 does. Only the client's first connection
	// ever has a token.
	var first atomic.Pointer[grpc.ClientConn]
	var logins atomic.Int64
	cfg := etcd.ClientConfig()
	client, err := etcdflags.NewClient(clientv3.Config{
		Endpoints: cfg.Endpoints, Username: cfg.User, Password: cfg.Password, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(func(
			ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
		) error {
			if _, ok := req.(*pb.AuthenticateRequest); ok {
				if logins.Add(1); !first.CompareAndSwap(nil, conn) && first.Load() == conn {
					return rpctypes.ErrGRPCInvalidAuthToken
				}
			}
			return invoke(ctx, method, req, reply, conn, opts...)
		})},
	})
	OK(t, err)
	defer client.Close()
	Eventually(t, "the token has expired", func() bool {
		_, err := client.Get(ctx, key)
		OK(t, err)
		return logins.Load() > 1
	})
}
