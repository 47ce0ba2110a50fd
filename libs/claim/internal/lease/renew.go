package lease

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// renew returns how long the lease is known to last, counted from the call.
func (l *Lease) renew(ctx context.Context) (lasts time.Duration, err error) {
	called := time.Now()
	err = l.store.SendRenewal(ctx, func(ctx context.Context) error {
		sent := time.Now()
		seconds, err := l.keepAlive(ctx)
		if err == nil && l.proxied {
			// The proxy renews on a schedule of its own, and may pass on the reply to a renewal
			// that is older than this call. So ask etcd how long the lease has left.
			sent = time.Now()
			seconds, err = l.timeToLive(ctx)
		}
		lasts = sent.Sub(called) + time.Duration(seconds)*time.Second
		return err
	})
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		err = hold.ErrRevoked
	}
	return lasts, err
}

// keepAlive returns the TTL in etcd's reply, in seconds.
func (l *Lease) keepAlive(ctx context.Context) (int64, error) {
	client := l.store.Client
	if !l.store.HasPassword() {
		resp, err := client.KeepAliveOnce(ctx, l.ID)
		if err != nil {
			return 0, err
		}
		return resp.TTL, nil
	}
	// Avoid KeepAliveOnce: it opens a stream, and etcd's client logs in again for each new stream.
	// Send a unary call instead. On the wire that is a stream with one message each way, but the
	// client reuses its auth token for it.
	var resp pb.LeaseKeepAliveResponse
	err := client.ActiveConnection().Invoke(ctx, "/etcdserverpb.Lease/LeaseKeepAlive",
		&pb.LeaseKeepAliveRequest{ID: int64(l.ID)}, &resp, grpc.WaitForReady(true))
	if err == nil && resp.TTL <= 0 {
		return 0, rpctypes.ErrLeaseNotFound
	}
	return resp.TTL, clientv3.ContextError(ctx, err)
}

// timeToLive returns how many whole seconds the lease has left, according to etcd's leader.
func (l *Lease) timeToLive(ctx context.Context) (int64, error) {
	resp, err := l.store.Client.TimeToLive(ctx, l.ID)
	switch {
	case err != nil:
		return 0, err
	case resp.TTL < 0:
		return 0, rpctypes.ErrLeaseNotFound
	case resp.TTL > resp.GrantedTTL+maxExtension:
		return 0, rpctypes.ErrNotLeader // Before 3.5, a former leader reports an endless TTL.
	default:
		return min(resp.TTL, resp.GrantedTTL), nil
	}
}

// maxExtension is more than a new etcd leader ever adds to a lease, in seconds.
const maxExtension = 3600
