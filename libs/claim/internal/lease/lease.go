// Package lease keeps an etcd lease alive under a deadline that is never later
// than etcd's own.
package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// DefaultTTL is used where a TTL is left zero.
const DefaultTTL = 5 * time.Second

// CheckTTL refuses a TTL that etcd would not keep as given. Below 2s the
// remaining time, which etcd rounds down to seconds, could not show a renewal.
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
	stopped chan struct{}
}

// Grant obtains a lease. One whose reply is lost has no keys, and expires.
func Grant(ctx context.Context, s *store.Store, ttl time.Duration) (*Lease, error) {
	var sent time.Time
	resp, err := store.Retry(ctx, s, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		sent = time.Now()
		return s.Client.Grant(ctx, int64(ttl/time.Second))
	})
	if err != nil {
		return nil, fmt.Errorf("grant a lease: %w", err)
	}
	l := &Lease{
		Hold:    hold.New(nil, sent, time.Duration(resp.TTL)*time.Second),
		ID:      resp.ID,
		store:   s,
		stopped: make(chan struct{}),
	}
	go func() {
		defer close(l.stopped)
		l.Keep(l.renew)
	}()
	return l, nil
}

func (l *Lease) renew(ctx context.Context) error {
	_, err := l.store.Client.KeepAliveOnce(clientv3.WithRequireLeader(ctx), l.ID)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return hold.ErrRevoked
	}
	return err
}

// Revoke ends the hold and deletes the lease with its keys. It tries even when
// ctx has ended, but only briefly: the lease expires anyway.
func (l *Lease) Revoke(ctx context.Context) error {
	l.End(hold.ErrReleased)
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, err := store.Retry(ctx, l.store, func(ctx context.Context) (*clientv3.LeaseRevokeResponse, error) {
		return l.store.Client.Revoke(ctx, l.ID)
	})
	if err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return fmt.Errorf("revoke lease %x, which is left to expire: %w", l.ID, err)
	}
	return nil
}
