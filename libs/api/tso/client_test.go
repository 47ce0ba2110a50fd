package tso_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/tso"
)

// These tests use scripted servers, to reach interleavings that are rare with real ones. The e2e
// module runs the client against the real service.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newClient(t *testing.T, endpoints ...string) (context.Context, *tso.Client) {
	t.Helper()
	c, err := tso.New(tso.Config{Endpoints: endpoints})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, c
}

func get(ctx context.Context, t *testing.T, c *tso.Client) tso.Timestamp {
	t.Helper()
	ts, err := c.Get(ctx)
	if err != nil {
		t.Error(err)
	}
	return ts
}

func TestConcurrentCallersShareRequestsButNotTimestamps(t *testing.T) {
	cl := newCluster(t, 2)
	ctx, c := newClient(t, "http://"+cl.servers[1].address+"/") // a standby
	var (
		seen    sync.Map
		callers sync.WaitGroup
	)
	for i := range 100 {
		callers.Go(func() {
			for range 20 {
				count := i%3 + 1
				first, err := c.GetRange(ctx, count)
				if err != nil {
					t.Error(err)
					return
				}
				for ts := first; ts < first+tso.Timestamp(count); ts++ {
					if _, dup := seen.LoadOrStore(ts, true); dup {
						t.Errorf("%d was handed out twice", ts)
					}
				}
			}
		})
	}
	callers.Wait()
	if n := cl.requests.Load(); n > 1000 {
		t.Errorf("2000 calls took %d requests", n)
	}
}

func TestCallNeverGetsATimestampFetchedBeforeItBegan(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	allocated, resume := cl.servers[0].stall()

	// The first caller gives up while its timestamp is still in flight.
	early, giveUp := context.WithCancel(ctx)
	go func() { <-allocated; giveUp() }()
	if _, err := c.Get(early); !errors.Is(err, context.Canceled) {
		t.Fatalf("got error %v", err)
	}
	elsewhere := cl.allocate(1)
	go resume()
	if ts := get(ctx, t, c); ts <= elsewhere {
		t.Fatalf("got %d, though %d was issued before the call", ts, elsewhere)
	}
}

func TestFullBatchesAreSplit(t *testing.T) {
	ctx, c := newClient(t, newCluster(t, 1).servers[0].address)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if _, err := c.GetRange(ctx, tso.MaxCount); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}

func TestClientFollowsThePrimary(t *testing.T) {
	for name, fault := range map[string]func(*server){
		"that handed over": func(*server) {},
		"that crashed":     func(s *server) { s.grpc.Stop() },
		"that froze":       func(s *server) { s.frozen.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			cl := newCluster(t, 2)
			ctx, c := newClient(t, cl.servers[0].address)
			_, admin := newClient(t, cl.servers[0].address)
			get(ctx, t, admin)
			before := get(ctx, t, c)
			fault(cl.servers[0])
			cl.elect(1)
			if after := get(ctx, t, c); after <= before {
				t.Errorf("got %d after %d", after, before)
			}
			if err := admin.Advance(ctx, 1000, false); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestIdleClientLearnsOfLaterInstances(t *testing.T) {
	cl := newCluster(t, 2)
	cl.listed.Store(1)
	ctx, c := newClient(t, cl.servers[0].address)
	get(ctx, t, c)
	cl.listed.Store(2)
	for cl.servers[1].views.Load() == 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	cl.servers[0].grpc.Stop()
	cl.elect(1)
	get(ctx, t, c)
}

func TestClientFollowsAClusterWhoseTokensWereRewound(t *testing.T) {
	cl := newCluster(t, 2)
	for range 5 {
		cl.elect(0)
	}
	ctx, c := newClient(t, cl.servers[0].address)
	get(ctx, t, c)
	cl.primary.Store(nil)
	cl.elect(1)
	get(ctx, t, c)
}

func TestClientNeverSwitchesToAnotherCluster(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	get(ctx, t, c)
	cl.id.Add(1)
	cl.elect(0)

	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for refused := cl.requests.Load() + 5; cl.requests.Load() < refused && ctx.Err() == nil; {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	if _, err := c.Get(ctx); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "another cluster") {
		t.Fatalf("got error %v from another cluster", err)
	}
	cancel()
}

func TestTimestampThatWentBackIsWithheld(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	get(ctx, t, c)
	cl.last.Store(0)
	if _, err := c.Get(ctx); !errors.Is(err, tso.ErrWentBack) {
		t.Fatalf("got error %v", err)
	}
}

func TestAdvanceIsNotRefusedForItsOwnLostReply(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	cl.loseReply.Store(true)
	if err := c.Advance(ctx, 1000, false); err != nil {
		t.Fatal(err)
	}
	if err := c.Advance(ctx, 999, false); status.Code(err) != codes.OutOfRange {
		t.Fatalf("moving back: got error %v", err)
	}
}

func TestCloseFailsWaitingAndLaterCalls(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	allocated, resume := cl.servers[0].stall()
	defer resume()
	go func() { <-allocated; c.Close() }()
	for range 2 {
		if _, err := c.Get(ctx); !errors.Is(err, tso.ErrClosed) {
			t.Fatalf("got error %v", err)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, endpoints := range [][]string{nil, {"host"}, {"host:"}, {"ftp://host:1"}, {"host:1/x"}, {"https://host:1"}} {
		if _, err := tso.New(tso.Config{Endpoints: endpoints}); err == nil {
			t.Errorf("endpoints %q were accepted", endpoints)
		}
	}
	ctx, c := newClient(t, newCluster(t, 1).servers[0].address)
	for _, count := range []int{-1, 0, tso.MaxCount + 1} {
		if _, err := c.GetRange(ctx, count); err == nil || !strings.Contains(err.Error(), "from 1 to 262144") {
			t.Errorf("count %d: got error %v", count, err)
		}
	}
}
