package revision_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/revision"
)

func TestMain(m *testing.M) { Main(m) }

func TestLaggingMemberAnswersOnlyUpToWhatItHas(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{Members: 3})
	leader, err := etcd.Leader(ctx)
	OK(t, err)
	current, err := etcd.NewClient(ctx, leader)
	OK(t, err)
	defer current.Close()
	lagging, err := etcd.NewClient(ctx, (leader+1)%3)
	OK(t, err)
	defer lagging.Close()
	r := revision.NewReader(lagging)
	want := func(value string) {
		t.Helper()
		resp, err := r.Get(ctx, "/key")
		OK(t, err)
		if got := string(resp.Kvs[0].Value); got != value || r.Floor() != resp.Header.Revision {
			t.Fatalf("read %q at %d with floor %d, want %q", got, resp.Header.Revision, r.Floor(), value)
		}
	}

	r.Observe(Put(t, lagging, "/key", "old"))
	heal := etcd.Isolate((leader + 1) % 3)
	written := Put(t, current, "/key", "new")
	want("old") // The member needs no quorum to answer for a revision that it has.

	r.Observe(written)
	short, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err = r.Get(short, "/key")
	Is(t, err, context.DeadlineExceeded)
	heal()
	want("new")
}

func TestExactReadsReportCompactionAndTheFuture(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	r := revision.NewReader(etcd.Client())
	first := Put(t, etcd.Client(), "/key", "first")
	Put(t, etcd.Client(), "/key", "second")
	resp, err := r.GetAt(ctx, "/key", first)
	OK(t, err)
	if got := string(resp.Kvs[0].Value); got != "first" {
		t.Errorf("read %q", got)
	}

	OK(t, etcd.Compact(ctx))
	var compacted *revision.CompactedError
	if _, err := r.GetAt(ctx, "/key", first); !errors.As(err, &compacted) || compacted.Revision != first {
		t.Errorf("got error %v", err)
	}

	const far = 1 << 40
	_, exact := r.GetAt(ctx, "/key", far)
	r.Observe(far)
	_, floor := r.Get(ctx, "/key")
	watch := r.Watch(ctx, "/", func([]revision.Change, int64) { t.Error("the watch showed a state below the floor") })
	for _, err := range []error{exact, floor, watch} {
		var future *revision.FutureError
		if !errors.As(err, &future) || future.Revision != far || future.Current <= first {
			t.Errorf("got error %v", err)
		}
	}
}

func TestWatchStartsAtTheFloorAndRaisesIt(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	r := revision.NewReader(etcd.Client())
	r.Observe(Put(t, etcd.Client(), "/app/a", "1"))
	calls := make(chan []revision.Change, 4)
	Go(t, func() error { return r.Watch(ctx, "/app/", func(c []revision.Change, _ int64) { calls <- c }) })
	if got := Next(t, calls); len(got) != 1 || got[0].Key != "/app/a" {
		t.Fatalf("began with %v", got)
	}
	written := Put(t, etcd.Client(), "/app/b", "2")
	if got := Next(t, calls); len(got) != 1 || got[0].KV.ModRevision != written || r.Floor() < written {
		t.Fatalf("saw %v with floor %d", got, r.Floor())
	}
}

func TestOneStaleAnswerIsNotAFutureRevision(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{})
	// Imitate a member that was paused: its serializable answers are old, and so is one
	// linearizable one.
	var linearizable atomic.Int64
	r := revision.NewReader(Dial(t, etcd.ClientConfig(), Intercept(func(_ context.Context, req *pb.RangeRequest, resp *pb.RangeResponse, send func() error) error {
		err := send()
		if err == nil && (req.Serializable || linearizable.Add(1) == 1) {
			resp.Header.Revision, resp.Kvs, resp.Count = 1, nil, 0
		}
		return err
	})))
	r.Observe(Put(t, etcd.Client(), "/key", "new"))
	resp, err := r.Get(ctx, "/key")
	OK(t, err)
	if len(resp.Kvs) != 1 {
		t.Errorf("read %v, want the key", resp.Kvs)
	}
}
