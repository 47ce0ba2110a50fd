package tso_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/tso"
)

// A pipeline is a client that believes its server to be far away, and so keeps several batches in
// flight. The server has allocated the first of them, and is silent until resume is called.
type pipeline struct {
	*cluster
	client  *tso.Client
	futures []tso.Future // one for each batch in flight
	resume  func()
}

func newPipeline(t *testing.T, batches int) (context.Context, *pipeline) {
	t.Helper()
	cl := newCluster(t, 2)
	ctx, c := newClient(t, cl.servers[0].address)
	slowReply := func() { time.Sleep(20 * time.Millisecond) }
	cl.servers[0].hook.Store(&slowReply)
	get(ctx, t, c)

	allocated, resume := cl.servers[0].stall()
	t.Cleanup(resume)
	p := &pipeline{cluster: cl, client: c, resume: resume}
	for range batches {
		p.send(ctx, t)
	}
	<-allocated
	return ctx, p
}

// send starts a call, and waits until the server has received a request for it.
func (p *pipeline) send(ctx context.Context, t *testing.T) {
	t.Helper()
	want := p.received.Load() + 1
	p.futures = append(p.futures, p.client.GetAsync())
	await(ctx, t, &p.received, want)
}

func await(ctx context.Context, t *testing.T, counter *atomic.Int64, want int64) {
	t.Helper()
	for ; counter.Load() < want; time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("the count is %d, want %d", counter.Load(), want)
		}
	}
}

// wantIncreasing checks that the futures get increasing timestamps, all larger than last.
func wantIncreasing(ctx context.Context, t *testing.T, last tso.Timestamp, futures []tso.Future) {
	t.Helper()
	for i, f := range futures {
		ts, err := f.Wait(ctx)
		if err != nil || ts <= last {
			t.Fatalf("future %d got %d after %d, with error %v", i, ts, last, err)
		}
		last = ts
	}
}

func TestCallNeverJoinsABatchInFlight(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	allocated, resume := cl.servers[0].stall()
	c.GetAsync()
	<-allocated
	elsewhere := cl.allocate(1)
	late := c.GetAsync()
	resume()
	wantIncreasing(ctx, t, elsewhere, []tso.Future{late})
}

func TestEachBatchInFlightGetsItsOwnReply(t *testing.T) {
	ctx, p := newPipeline(t, 5)
	elsewhere := p.allocate(1)
	p.send(ctx, t)
	p.resume()
	wantIncreasing(ctx, t, 0, p.futures)
	wantIncreasing(ctx, t, elsewhere, p.futures[5:])
}

func TestBatchesInFlightMoveToTheNextPrimaryInOrder(t *testing.T) {
	for name, fault := range map[string]func(*pipeline){
		"after a handover":      func(p *pipeline) { p.elect(1); p.resume() },
		"after a crash":         func(p *pipeline) { p.servers[0].grpc.Stop(); p.elect(1) },
		"while it stays silent": func(p *pipeline) { p.elect(1) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, p := newPipeline(t, 16)
			queued := p.client.GetAsync() // The window is full.
			fault(p)
			wantIncreasing(ctx, t, 0, append(p.futures, queued))
		})
	}
}

func TestRefusalFailsOnlyTheBatchThatWasRefused(t *testing.T) {
	ctx, p := newPipeline(t, 4)
	p.refuseNext.Store(true)
	p.resume()
	if _, err := p.futures[1].Wait(ctx); status.Code(err) != codes.PermissionDenied {
		t.Errorf("the refused call got error %v", err)
	}
	wantIncreasing(ctx, t, 0, []tso.Future{p.futures[0], p.futures[2], p.futures[3]})
}

func TestReplyOfTheWrongSizeIsNotUsed(t *testing.T) {
	cl := newCluster(t, 1)
	ctx, c := newClient(t, cl.servers[0].address)
	cl.shortenNext.Store(true)
	if _, err := c.GetRange(ctx, 5); err == nil || !strings.Contains(err.Error(), "asked for 5 timestamps and got 4") {
		t.Fatalf("got error %v", err)
	}
	get(ctx, t, c)
}

func TestCloseFailsEveryBatchInFlight(t *testing.T) {
	ctx, p := newPipeline(t, 16)
	queued := p.client.GetAsync()
	p.client.Close()
	for i, f := range append(p.futures, queued, p.client.GetAsync()) {
		if _, err := f.Wait(ctx); !errors.Is(err, tso.ErrClosed) {
			t.Errorf("future %d: got error %v", i, err)
		}
	}
}
