package testkit

import (
	"context"
	"sync/atomic"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// A Dialer returns a client that is closed at the end of the test.
type Dialer func(testing.TB, etcdflags.Config, ...grpc.DialOption) *clientv3.Client

// Dialers has both kinds of client that users may pass in: etcdflags' and a plain one.
var Dialers = map[string]Dialer{"etcdflags": Dial, "plain": DialPlain}

// Dial returns a client of package etcdflags.
func Dial(tb testing.TB, cfg etcdflags.Config, opts ...grpc.DialOption) *clientv3.Client {
	tb.Helper()
	cfg.DialOptions = opts
	client, err := cfg.Dial(Context(tb))
	OK(tb, err)
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

// DialPlain returns a client made by clientv3.New.
func DialPlain(tb testing.TB, cfg etcdflags.Config, opts ...grpc.DialOption) *clientv3.Client {
	tb.Helper()
	client, err := clientv3.New(clientv3.Config{
		Endpoints: cfg.Endpoints, Username: cfg.User, Password: cfg.Password, DialOptions: opts, Logger: zap.NewNop(),
	})
	OK(tb, err)
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

// ReachAll returns once n different members have answered client, each often enough for the client
// to have measured its round trip.
func ReachAll(tb testing.TB, client *clientv3.Client, n int) {
	tb.Helper()
	const enough = 10
	ctx, answers := Context(tb), map[uint64]int{}
	for reached := 0; reached < n; {
		resp, err := client.Get(ctx, "/")
		OK(tb, err)
		if answers[resp.Header.MemberId]++; answers[resp.Header.MemberId] == enough {
			reached++
		}
	}
}

// Intercept passes each unary call with these types through fn, which makes the call with send.
func Intercept[Request, Reply any](fn func(ctx context.Context, request Request, reply Reply, send func() error) error) grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(func(
		ctx context.Context, method string, req, resp any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
	) error {
		send := func() error { return invoke(ctx, method, req, resp, conn, opts...) }
		request, ok := req.(Request)
		if reply, ok2 := resp.(Reply); ok && ok2 {
			return fn(ctx, request, reply, send)
		}
		return send()
	})
}

// Count adds one to n for each unary call with a request of the given type.
func Count[Request any](n *atomic.Int64) grpc.DialOption {
	return Intercept(func(_ context.Context, _ Request, _ any, send func() error) error {
		n.Add(1)
		return send()
	})
}

// User is the name of the user that AddUser adds, and of its role.
const User = "restricted"

// AddUser adds a user who may read and write only the given keys, and returns cfg with its login.
func AddUser(tb testing.TB, root *clientv3.Client, cfg etcdflags.Config, keys ...string) etcdflags.Config {
	tb.Helper()
	ctx := Context(tb)
	cfg.User, cfg.Password = User, "secret"
	_, err := root.RoleAdd(ctx, User)
	OK(tb, err)
	for _, key := range keys {
		_, err = root.RoleGrantPermission(ctx, User, key, "", clientv3.PermissionType(clientv3.PermReadWrite))
		OK(tb, err)
	}
	_, err = root.UserAdd(ctx, User, cfg.Password)
	OK(tb, err)
	_, err = root.UserGrantRole(ctx, User, User)
	OK(tb, err)
	return cfg
}
