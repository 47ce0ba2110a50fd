package tso

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/internal/primary"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// A dispatcher sends one batch at a time. Those who call meanwhile form the next.
type dispatcher struct {
	*Client
	stream *stream   // nil until needed, and after an error
	last   Timestamp // the largest received
}

func (d *dispatcher) run(ctx context.Context) {
	defer d.queue.close()
	defer d.dropStream()
	pacer := d.tracker.NewPacer()
	for b := d.queue.take(ctx); b != nil; b = d.queue.take(ctx) {
		first, err := d.fetch(ctx, pacer, b)
		d.queue.answer(b, first, err)
	}
}

// fetch tries until it has an answer or nobody waits for one.
func (d *dispatcher) fetch(ctx context.Context, pacer *primary.Pacer, b *batch) (Timestamp, error) {
	for pacer.Reset(); ; {
		first, changed, err := d.try(ctx, b.count)
		switch {
		case err == nil:
			if d.problem.Load() != nil {
				d.problem.Store(nil)
			}
			return first, d.accept(first, b.count)
		case ctx.Err() != nil:
			return 0, ErrClosed
		case d.stream != nil && !primary.Retryable(err):
			d.dropStream()
			return 0, err
		}
		d.dropStream()
		d.report(err)
		pacer.Pause(ctx, changed)
		if d.queue.callers(b) == 0 {
			return 0, err
		}
	}
}

// try also returns the channel that tells of a primary newer than the one tried.
func (d *dispatcher) try(ctx context.Context, count uint32) (Timestamp, <-chan struct{}, error) {
	if d.stream == nil {
		target, changed := d.tracker.Target()
		if target.Conn == nil {
			return 0, changed, d.tracker.Problem()
		}
		d.stream = d.newStream(ctx, target, changed)
	}
	first, err := d.stream.exchange(count)
	return first, d.stream.changed, err
}

// report tells callers who give up what was in their way.
func (d *dispatcher) report(err error) { d.problem.Store(&err) }

func (d *dispatcher) accept(first Timestamp, count uint32) error {
	if first <= d.last {
		return fmt.Errorf("%w: got %d after %d", ErrWentBack, first, d.last)
	}
	d.last = first + Timestamp(count) - 1
	return nil
}

func (d *dispatcher) dropStream() {
	if s := d.stream; s != nil {
		s.cancel()
		s.supervisor.Wait()
		d.stream = nil
	}
}

// A stream belongs to one term, and is cancelled when a later one is heard of.
type stream struct {
	ctx        context.Context
	cancel     context.CancelFunc
	supervisor sync.WaitGroup
	target     primary.Target
	changed    <-chan struct{}
	steps      atomic.Uint64 // odd during an exchange

	rpc  tsopb.TimestampService_AllocateClient
	resp tsopb.AllocateResponse
}

func (d *dispatcher) newStream(ctx context.Context, target primary.Target, changed <-chan struct{}) *stream {
	s := &stream{target: target, changed: changed}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.supervisor.Go(func() {
		defer s.cancel()
		var before uint64
		d.tracker.Supervise(s.ctx, changed, func() bool {
			now := s.steps.Load()
			stalled := now%2 == 1 && now == before
			if before = now; stalled {
				d.report(fmt.Errorf("the primary at %s does not answer", target.Address))
			}
			return stalled
		})
	})
	return s
}

func (s *stream) exchange(count uint32) (_ Timestamp, err error) {
	s.steps.Add(1)
	defer s.steps.Add(1)
	if s.rpc == nil {
		if s.rpc, err = tsopb.NewTimestampServiceClient(s.target.Conn).Allocate(s.ctx); err != nil {
			return 0, err
		}
	}
	// When the stream has ended, Send says io.EOF and the receive says why.
	if err := s.rpc.Send(&tsopb.AllocateRequest{Count: count, ClusterId: s.target.ClusterID}); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	switch err := s.rpc.RecvMsg(&s.resp); {
	case errors.Is(err, io.EOF):
		return 0, status.Error(codes.Unavailable, "the server ended the stream")
	case err != nil:
		return 0, err
	case s.resp.GetCount() != count:
		return 0, fmt.Errorf("asked for %d timestamps and got %d", count, s.resp.GetCount())
	default:
		return Timestamp(s.resp.GetFirst()), nil
	}
}
