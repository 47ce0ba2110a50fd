package store_test

import (
	"cmp"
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
	client := Dial(t, etcdflags.Config{Endpoints: []string{link.Endpoint()}, DialTimeout: time.Minute, Prefix: "/"}, count)

	// Each change is found by a probe's read, after which the watch is abandoned.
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

func TestWatchThatIsNotConfirmedMovesEveryWatchOffItsStream(t *testing.T) {
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3})
	// The only member that the client knows at first gets the stream.
	client := DialPlain(t, etcd.ClientConfig(0))
	s := store.New(client)
	follow := func(key string) <-chan string {
		values := make(chan string, 8)
		Go(t, func() error {
			// The interval is so long that no probe can find the change instead of the watch.
			return s.FollowKey(ctx, key, time.Hour, func(kv *mvccpb.KeyValue, _ int64) error {
				values <- string(cmp.Or(kv, new(mvccpb.KeyValue)).Value)
				return nil
			})
		})
		Next(t, values)
		return values
	}
	old := follow("/old")
	Put(t, client, "/old", "watched")
	Next(t, old)

	client.SetEndpoints(etcd.Endpoints()...)
	others := Dial(t, etcd.ClientConfig(1, 2))
	defer etcd.Silence(0)()
	for key, values := range map[string]<-chan string{"/old": old, "/new": follow("/new")} {
		Put(t, others, key, "changed")
		if got := Next(t, values); got != "changed" {
			t.Errorf("%s is %q", key, got)
		}
	}
}
