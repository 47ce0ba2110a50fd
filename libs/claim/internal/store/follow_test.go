package store_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestWatchesThatAreNeverAnsweredLeaveOnlyAFewStreams(t *testing.T) {
	const changes = 20
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	link, _ := etcd.Link(t)
	for range 10 * changes {
		link.Hold(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/Watch") })
	}
	var streams atomic.Int64
	count := grpc.WithChainStreamInterceptor(func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		streams.Add(1)
		return open(ctx, desc, conn, method, opts...)
	})
	client, err := etcdflags.Config{Endpoints: []string{link.Endpoint()}, DialTimeout: time.Minute, Prefix: "/", DialOptions: []grpc.DialOption{count}}.Dial(ctx)
	OK(t, err)
	defer client.Close()

	// Each change is found by a read, which gives up on a watch.
	enough := errors.New("enough")
	Is(t, store.New(client).FollowKey(ctx, "/key", 10*time.Millisecond, func(kv *mvccpb.KeyValue, _ int64) error {
		if kv != nil && kv.Version == changes {
			return enough
		}
		_, err := etcd.Client().Put(ctx, "/key", "")
		return err
	}), enough)
	if n := streams.Load(); n < 2 || n > changes/2 {
		t.Errorf("%d watches took %d streams", changes, n)
	}
}
