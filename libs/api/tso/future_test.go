package tso_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/tenure/tenure/libs/api/tso"
)

func TestEveryWaitOnAFutureGetsTheSameTimestamp(t *testing.T) {
	ctx, p := newPipeline(t, 1)
	f, want := p.futures[0], tso.Timestamp(p.last.Load())
	check := func(ctx context.Context) {
		if ts, err := f.Wait(ctx); ts != want || err != nil {
			t.Errorf("got %d and error %v, want %d", ts, err, want)
		}
	}
	var waiters sync.WaitGroup
	for range 50 {
		waiters.Go(func() { check(ctx) })
	}
	p.resume()
	waiters.Wait()

	p.client.Close()
	check(ctx)
}

func TestArrivedTimestampIsReturnedEvenIfTheContextHasEnded(t *testing.T) {
	ctx, c := newClient(t, newCluster(t, 1).servers[0].address)
	ended, cancel := context.WithCancel(ctx)
	cancel()
	for range 50 { // A select between the two would pick at random.
		f := c.GetAsync()
		get(ctx, t, c) // Calls are answered in order.
		wantIncreasing(ended, t, 0, []tso.Future{f})
	}
}

func TestFutureOutlivesAWaitThatGaveUp(t *testing.T) {
	ctx, p := newPipeline(t, 1)
	ended, cancel := context.WithCancel(ctx)
	cancel()
	for range 20 { // enough to wait on the batch's gate too
		if _, err := p.futures[0].Wait(ended); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "has not answered") {
			t.Fatalf("got error %v from a silent server", err)
		}
	}
	p.elect(1)
	wantIncreasing(ctx, t, 0, p.futures)
}

func TestMillionFuturesWaitOutAnOutageInAFewRequests(t *testing.T) {
	cl := newCluster(t, 1)
	cl.primary.Store(nil)
	ctx, c := newClient(t, cl.servers[0].address)
	futures := make([]tso.Future, 1_000_000)
	for i := range futures {
		futures[i] = c.GetAsync()
	}
	cl.elect(0)
	get(ctx, t, c) // Futures that nobody waits for do not hold up a later call.
	wantIncreasing(ctx, t, 0, futures)
	if n := cl.requests.Load(); n > 5 {
		t.Errorf("they took %d requests", n)
	}
}

func TestZeroFutureHasNoTimestamp(t *testing.T) {
	if ts, err := new(tso.Future).Wait(t.Context()); err == nil {
		t.Fatalf("got %d", ts)
	}
}
