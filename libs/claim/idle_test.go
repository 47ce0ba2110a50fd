package claim_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// manyClaims is more than one read can check.
const manyClaims = 300

// stallWatches makes a client's watches behave as on a member that has stopped applying writes, while
// silent is set: they report no event, and new ones are confirmed at an old revision.
func stallWatches(silent *atomic.Bool) grpc.DialOption {
	return grpc.WithChainStreamInterceptor(func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, opts...)
		return stalledStream{stream, silent}, err
	})
}

type stalledStream struct {
	grpc.ClientStream
	silent *atomic.Bool
}

func (s stalledStream) RecvMsg(m any) error {
	for {
		err := s.ClientStream.RecvMsg(m)
		resp, ok := m.(*pb.WatchResponse)
		if err != nil || !ok || !s.silent.Load() {
			return err
		}
		if resp.Created || resp.Canceled {
			resp.Header.Revision = 1
			return nil
		}
	}
}

// acquireMany returns once each of the claims is watched.
func acquireMany(t *testing.T, client *clientv3.Client, ttl time.Duration) []*claim.Claim {
	t.Helper()
	watches, h := countWatches(client), newHolder(t, client, "many", ttl)
	claims := make([]*claim.Claim, manyClaims)
	for i := range claims {
		claims[i] = acquire(t, h, fmt.Sprint(key, i))
	}
	Eventually(t, "each claim is watched", func() bool { return watches.Load() >= manyClaims })
	return claims
}

// wantLost checks that the claims with the given numbers end, and that the others do not.
func wantLost(t *testing.T, claims []*claim.Claim, lost map[int]error) {
	t.Helper()
	for i, cause := range lost {
		Is(t, ended(t, claims[i]), cause)
	}
	for i, c := range claims {
		if lost[i] == nil {
			OK(t, c.Check())
		}
	}
}

func TestIdleClaimsAreCheckedWithoutReadingEach(t *testing.T) {
	for name, cfg := range map[string]claimtest.Config{"plain": {}, "with auth tokens that expire": {TokenTTL: 5 * time.Second}} {
		t.Run(name, func(t *testing.T) { checkIdleClaims(t, cfg) })
	}
}

func checkIdleClaims(t *testing.T, cfg claimtest.Config) {
	_, etcd := start(t, cfg)
	var reads atomic.Int64
	client := Dial(t, etcd.ClientConfig(), Count[*pb.RangeRequest](&reads), Count[*pb.TxnRequest](&reads))
	claims := acquireMany(t, client, 4*time.Second)
	time.Sleep(cfg.TokenTTL)
	// On a busy machine a check can run out of patience, and read every key.
	Eventually(t, "two checks in a row take one read each", func() bool {
		before := reads.Load()
		time.Sleep(4 * time.Second)
		return reads.Load()-before <= 4 // A read with an expired token is sent twice.
	})
	Delete(t, etcd.Client(), claims[7].Key())
	wantLost(t, claims, map[int]error{7: claim.ErrRevoked})
}

func TestWatchNoticesALossAmongManyClaims(t *testing.T) {
	_, etcd := start(t, claimtest.Config{})
	claims := acquireMany(t, Dial(t, etcd.ClientConfig()), time.Hour)
	Delete(t, etcd.Client(), claims[7].Key())
	Put(t, etcd.Client(), claims[250].Key(), "", clientv3.WithIgnoreLease())
	wantLost(t, claims, map[int]error{7: claim.ErrRevoked, 250: claim.ErrRevoked})
}

func TestLossIsNoticedThoughTheWatchesAreSilent(t *testing.T) {
	// Once a stream's auth token has expired, etcd no longer tells its revision on that stream.
	_, etcd := start(t, claimtest.Config{TokenTTL: time.Hour})
	var silent, readAll atomic.Bool
	client := Dial(t, etcd.ClientConfig(), stallWatches(&silent), Intercept(func(_ context.Context, txn *pb.TxnRequest, _ any, send func() error) error {
		if silent.Load() && len(txn.Success) == manyClaims%128 { // the last of the reads that cover every key
			readAll.Store(true)
		}
		return send()
	}))
	only := acquire(t, newHolder(t, client, "one", 6*time.Second), key)
	claims := append(acquireMany(t, client, 6*time.Second), only)
	silent.Store(true)
	Eventually(t, "one check reads every key", readAll.Load)
	Put(t, etcd.Client(), claims[250].Key(), "", clientv3.WithIgnoreLease())
	wantLost(t, claims, map[int]error{250: claim.ErrRevoked})
	Delete(t, etcd.Client(), only.Key())
	wantLost(t, claims, map[int]error{250: claim.ErrRevoked, manyClaims: claim.ErrRevoked})
}

func TestManyClaimsMoveTheirWatchesOffASilentMember(t *testing.T) {
	_, etcd := start(t, claimtest.Config{Members: 3})
	client := Dial(t, etcd.ClientConfig(0)) // The only member that it knows at first gets the watches.
	watches := countWatches(client)
	claims := acquireMany(t, client, 10*time.Second)
	client.SetEndpoints(etcd.Endpoints()...)
	before := watches.Load()
	defer etcd.Silence(0)()
	Eventually(t, "the watches are opened again", func() bool { return watches.Load() >= before+manyClaims })
	wantLost(t, claims, nil)
}

func TestLostPermissionEndsOnlyItsOwnClaim(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{TokenTTL: time.Hour})
	keys := []string{"/a", "/b", "/c"}
	h := newHolder(t, Dial(t, AddUser(t, etcd.Client(), etcd.ClientConfig(), keys...)), "restricted", 6*time.Second)
	var claims []*claim.Claim
	for _, key := range keys {
		claims = append(claims, acquire(t, h, key))
	}
	// The user may still write the key. Newer servers ask for that when a lease is renewed.
	_, err := etcd.Client().RoleGrantPermission(ctx, User, "/b", "", clientv3.PermissionType(clientv3.PermWrite))
	OK(t, err)
	wantLost(t, claims, map[int]error{1: rpctypes.ErrPermissionDenied})
}
