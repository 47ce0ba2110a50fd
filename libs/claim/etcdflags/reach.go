package etcdflags

import (
	"context"
	"errors"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// reach waits for a connection, and closes the client if there is none.
func reach(ctx context.Context, client *clientv3.Client, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// gRPC's error says why it could not connect; the etcd client's would not.
	err := client.ActiveConnection().Invoke(ctx, "/etcdserverpb.Maintenance/Status",
		&pb.StatusRequest{}, &pb.StatusResponse{}, grpc.WaitForReady(true))
	if err != nil && ctx.Err() != nil {
		_ = client.Close()
		if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		return dialError(status.Convert(err).Message())
	}
	return nil
}

// A dialError is gRPC's account of why it has no connection. It gives only text.
type dialError string

func (e dialError) Error() string { return string(e) }

// Unreachable reports whether [Config.Dial] failed in a way that waiting may mend,
// unlike a wrong setting, certificate or password.
func Unreachable(err error) bool {
	var failure dialError
	if errors.As(err, &failure) {
		return !strings.Contains(string(failure), "certificate")
	}
	var refusal rpctypes.EtcdError // of the login, which needs a quorum
	return errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.FailedPrecondition ||
		(errors.As(err, &refusal) && (refusal.Code() == codes.Unavailable || refusal.Code() == codes.FailedPrecondition))
}
