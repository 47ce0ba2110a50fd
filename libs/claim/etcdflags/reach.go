package etcdflags

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/internal/steer"
)

// reach returns a client once one of its endpoints has answered. It gives up at the
// dial timeout, or as soon as TLS has been refused at every endpoint.
func (c Config) reach(ctx context.Context, cfg clientv3.Config) (*clientv3.Client, error) {
	waitCtx, cancel := context.WithTimeout(ctx, c.DialTimeout)
	defer cancel()
	recorder := newRefusalRecorder(cfg.TLS, c.Endpoints, cancel)
	if c.usesTLS() {
		cfg.DialOptions = slices.Insert(slices.Clone(cfg.DialOptions), 0, grpc.WithTransportCredentials(recorder))
	}
	client, err := NewClient(cfg)
	if err != nil {
		return nil, err
	}
	err = ping(waitCtx, client)
	// gRPC can see the deadline pass just before the context does.
	if err == nil || (waitCtx.Err() == nil && status.Code(err) != codes.DeadlineExceeded) {
		return client, nil // Even an error from etcd shows that it is reachable.
	}
	_ = client.Close()
	switch everywhere, refusal := recorder.refusal(); {
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, ctx.Err()
	case everywhere:
		return nil, refusal
	case refusal != nil:
		return nil, dialError(fmt.Sprintf("%v, and no other endpoint answers", refusal))
	default:
		return nil, dialError(status.Convert(err).Message())
	}
}

// ping waits for any member's answer. It calls gRPC directly, because gRPC's error says why it
// could not connect and the etcd client's does not.
func ping(ctx context.Context, client *clientv3.Client) error {
	for {
		tryCtx, cancel := steer.WithCancelIfStuck(ctx)
		err := client.ActiveConnection().Invoke(tryCtx, "/etcdserverpb.Maintenance/Status",
			&pb.StatusRequest{}, &pb.StatusResponse{}, grpc.WaitForReady(true))
		abandoned := err != nil && tryCtx.Err() != nil && ctx.Err() == nil
		if cancel(); !abandoned {
			return err
		}
	}
}

// A dialError says why no endpoint has answered so far. gRPC gives the reason only as text.
type dialError string

func (e dialError) Error() string { return string(e) }

// Unreachable reports whether [Config.Dial] failed for a reason that may be temporary. It is false
// for a wrong setting or password, and for a certificate that fails at every endpoint.
func Unreachable(err error) bool {
	var refusal rpctypes.EtcdError // etcd may have refused the login for lack of a quorum
	return errors.As(err, new(dialError)) || errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.FailedPrecondition ||
		(errors.As(err, &refusal) && (refusal.Code() == codes.Unavailable || refusal.Code() == codes.FailedPrecondition))
}
