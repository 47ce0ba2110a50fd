package etcdflags

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Dial returns a client once a member has answered, or, within the dial timeout, an error that
// names the cause. The client behaves like one from [NewClient]. It also logs nothing, drops a
// connection that stops answering, reconnects within a quarter of a second of etcd's return, and
// sends each call's trace context.
func (c Config) Dial(ctx context.Context) (*clientv3.Client, error) {
	c = c.WithDefaults()
	if err := c.Validate(); err != nil {
		return nil, err
	}
	cfg, err := clientv3.NewClientConfig(&clientv3.ConfigSpec{
		Endpoints:   c.Endpoints,
		DialTimeout: c.DialTimeout,
		// 10s is the shortest keepalive time that gRPC allows. etcd's server allows 5s.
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
	client, err := c.reach(ctx, *cfg)
	// With TLS, dial again even without a user: the first client has special TLS credentials that
	// record why a handshake fails, which only the first connection needs.
	if user, password := c.credentials(); err == nil && (user != "" || c.usesTLS()) {
		_ = client.Close() // It only reports that its context is now cancelled.
		cfg.Username, cfg.Password = user, password
		if c.ReloadCACert && c.CACert != "" {
			files := transport.TLSInfo{TrustedCAFile: c.CACert, CertFile: c.Cert, KeyFile: c.Key}
			reloading := grpc.WithTransportCredentials(reloadingCredentials{credentials.NewTLS(cfg.TLS), files})
			cfg.DialOptions = append([]grpc.DialOption{reloading}, cfg.DialOptions...)
		}
		client, err = logIn(ctx, *cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to etcd at %s: %w", strings.Join(c.Endpoints, ","), err)
	}
	return client, nil
}

// logIn is NewClient, retried within the dial timeout. etcd's client does not retry a login that
// fails because of a leader election or a member that does not answer.
func logIn(ctx context.Context, cfg clientv3.Config) (*clientv3.Client, error) {
	const pause = 100 * time.Millisecond
	for deadline := time.Now().Add(cfg.DialTimeout); ; {
		client, err := NewClient(cfg)
		if !Unreachable(err) && status.Code(err) != codes.Unavailable {
			return client, err
		}
		if cause := store.Sleep(ctx, pause); cause != nil {
			return nil, cause
		}
		if cfg.DialTimeout = time.Until(deadline); cfg.DialTimeout < pause {
			if !errors.Is(err, context.DeadlineExceeded) {
				err = fmt.Errorf("%w (last error: %w)", context.DeadlineExceeded, err)
			}
			return nil, fmt.Errorf("log in, which needs a quorum: %w", err)
		}
	}
}
