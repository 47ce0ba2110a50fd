package etcdflags

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Dial returns a client once a member has answered, or an error that names the
// cause within the dial timeout. The client logs nothing, drops a silent
// connection, reconnects within a quarter of a second of etcd's return, and sends
// each call's trace context.
func (c Config) Dial(ctx context.Context) (*clientv3.Client, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	cfg, err := clientv3.NewClientConfig(&clientv3.ConfigSpec{
		Endpoints:   c.Endpoints,
		DialTimeout: c.DialTimeout,
		// gRPC allows no shorter time, and etcd none below 5s.
		KeepAliveTime:    10 * time.Second,
		KeepAliveTimeout: 3 * time.Second,
		Secure:           &clientv3.SecureConfig{Cacert: c.CACert, Cert: c.Cert, Key: c.Key, InsecureTransport: true},
	}, zap.NewNop())
	if err != nil {
		return nil, fmt.Errorf("--cacert, --cert, --key: %w", err)
	}
	cfg.Logger = zap.NewNop()
	cfg.DialOptions = append([]grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 200 * time.Millisecond},
		MinConnectTimeout: 5 * time.Second,
	}), grpc.WithChainUnaryInterceptor(sendTraceContext)}, c.DialOptions...)

	// Reach etcd before logging in: the client reports a failed login on a dead
	// connection as a bare time-out.
	client, err := clientv3.New(*cfg)
	if err == nil {
		err = reach(ctx, client, c.DialTimeout)
	}
	if user, password := c.credentials(); err == nil && user != "" {
		_ = client.Close() // It only reports that its context is now cancelled.
		cfg.Username, cfg.Password = user, password
		client, err = clientv3.New(*cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to etcd at %s: %w", strings.Join(c.Endpoints, ","), err)
	}
	return client, nil
}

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
