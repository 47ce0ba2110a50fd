// Package lease keeps an etcd lease alive under a deadline that is never later
// than etcd's own.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// DefaultTTL is used where a TTL is left zero.
const DefaultTTL = 5 * time.Second

// CheckTTL refuses a TTL that etcd would not keep as given. The minimum is 2s because etcd reports
// a lease's remaining time in whole seconds: with less, a waiter could not see that the lease is
// being renewed.
func CheckTTL(ttl time.Duration) error {
	if ttl < 2*time.Second || ttl > 24*time.Hour || ttl%time.Second != 0 {
		return fmt.Errorf("TTL %v must be whole seconds from 2s to 24h", ttl)
	}
	return nil
}

// A Lease is renewed until its hold ends.
type Lease struct {
	*hold.Hold
	ID clientv3.LeaseID

	store   *store.Store
	proxied bool
	stopped chan struct{}
}

var errProxyWithPassword = errors.New("etcd's grpc-proxy renews leases without the client's login: " +
	"connect to etcd's members directly, or authenticate the proxy by its certificate")

// Grant obtains a lease and starts renewing it. If etcd's reply is lost, the lease that it granted
// has no keys, and expires by itself.
func Grant(ctx context.Context, s *store.Store, ttl time.Duration) (*Lease, error) {
	proxied, err := s.Proxied(ctx)
	if err == nil && proxied && s.HasPassword() {
		err = errProxyWithPassword
	}
	var g grant
	if err == nil {
		g, err = request(ctx, s, int64(ttl/time.Second))
	}
	if err != nil {
		return nil, fmt.Errorf("grant a lease: %w", err)
	}
	l := &Lease{
		Hold:    hold.New(nil, g.sent, time.Duration(g.seconds)*time.Second),
		ID:      g.id,
		store:   s,
		proxied: proxied,
		stopped: make(chan struct{}),
	}
	go func() {
		defer close(l.stopped)
		l.KeepFor(l.renew)
	}()
	return l, nil
}

// A grant is a lease that lasts for at least seconds from sent.
type grant struct {
	id      clientv3.LeaseID
	sent    time.Time
	seconds int64
}

// request asks etcd for a lease. It chooses the lease's id itself, so that the request is safe to
// send twice: the second copy finds that the lease exists.
func request(ctx context.Context, s *store.Store, seconds int64) (grant, error) {
	first := time.Now()
	if s.Client.ActiveConnection() == nil { // An embedded etcd's client cannot choose the id.
		resp, err := store.Retry(ctx, s, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
			return s.Client.Grant(ctx, seconds)
		})
		if err != nil {
			return grant{}, err
		}
		return grant{resp.ID, first, resp.TTL}, nil
	}
	id := rand.Int64N(math.MaxInt64) + 1 //nolint:gosec // It is not a secret.
	return store.Hedge(ctx, s, func(ctx context.Context) (grant, error) {
		sent := time.Now()
		resp, err := clientv3.RetryLeaseClient(s.Client).LeaseGrant(ctx, &pb.LeaseGrantRequest{ID: id, TTL: seconds}, grpc.WaitForReady(true))
		switch err = clientv3.ContextError(ctx, err); {
		case errors.Is(err, rpctypes.ErrLeaseExist):
			return grant{clientv3.LeaseID(id), first, seconds}, nil
		case err != nil:
			return grant{}, err
		default:
			return grant{clientv3.LeaseID(resp.ID), sent, resp.TTL}, nil
		}
	})
}

// Revoke ends the hold and deletes the lease with its keys. It tries even when
// ctx has ended, but only briefly: the lease expires anyway.
func (l *Lease) Revoke(ctx context.Context) error {
	l.End(hold.ErrReleased)
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, err := store.Hedge(ctx, l.store, func(ctx context.Context) (*clientv3.LeaseRevokeResponse, error) {
		return l.store.Client.Revoke(ctx, l.ID)
	})
	if err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return fmt.Errorf("revoke lease %x, which is left to expire: %w", l.ID, err)
	}
	return nil
}
