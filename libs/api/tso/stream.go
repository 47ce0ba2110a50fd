package tso

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/internal/primary"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// stream sends batches to target and answers them, until the stream fails or the target's term
// ends. It returns the reason, and leaves the unanswered batches in the window.
func (d *dispatcher) stream(target primary.Target) error {
	// Put a batch in the window first. Then a stream that fails at once is that batch's failed
	// attempt, and is not mistaken for an idle stream, which is opened again without a pause.
	first, _ := d.next()
	if first == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(target.Term)
	defer cancel()
	stream, err := tsopb.NewTimestampServiceClient(target.Conn).Allocate(ctx)
	if err != nil {
		return err
	}
	received := make(chan error, 1)
	go func() {
		defer cancel()
		received <- d.receive(stream)
	}()
	if err = d.send(ctx, stream, target.ClusterID, first); err != nil {
		cancel()
	}
	return cmp.Or(err, <-received)
}

// send sends b, and then each batch that the window admits. It returns nil if the stream has ended,
// because only the receiver learns why.
func (d *dispatcher) send(ctx context.Context, stream tsopb.TimestampService_AllocateClient, clusterID uint64, b *batch) error {
	for ; b != nil; b = d.awaitNext(ctx) {
		switch err := stream.Send(&tsopb.AllocateRequest{Count: b.load().count(), ClusterId: clusterID}); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}

// awaitNext waits until it can move a batch into the window. It returns nil if ctx ends.
func (d *dispatcher) awaitNext(ctx context.Context) *batch {
	for ctx.Err() == nil {
		b, delay := d.next()
		if b != nil {
			return b
		}
		var due <-chan time.Time
		if delay > 0 {
			due = time.After(delay)
		}
		select {
		case <-d.queue.wake:
		case <-due:
		case <-ctx.Done():
		}
	}
	return nil
}

// next moves a batch from the queue into the window, if one may be sent now. Otherwise it returns
// how long to wait, or zero if only a new batch or a reply can change that.
func (d *dispatcher) next() (*batch, time.Duration) {
	if d.queue.empty() {
		return nil, 0
	}
	now := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if delay, full := d.window.delay(now); full || delay > 0 {
		return nil, delay
	}
	b := d.queue.take()
	if b != nil {
		d.window.add(b, now)
	}
	return b, 0
}

// receive answers the oldest batch in the window with each reply, until the stream ends.
func (d *dispatcher) receive(stream tsopb.TimestampService_AllocateClient) error {
	for resp := new(tsopb.AllocateResponse); ; {
		switch err := stream.RecvMsg(resp); {
		case errors.Is(err, io.EOF):
			return status.Error(codes.Unavailable, "the server ended the stream")
		case err != nil:
			return err
		}
		replied := time.Now()
		d.mu.Lock()
		b := d.window.oldest()
		d.mu.Unlock()
		if b == nil {
			return status.Error(codes.Unavailable, "the server sent a reply without a request")
		}
		first, count := Timestamp(resp.GetFirst()), b.load().count()
		if resp.GetCount() != count {
			return fmt.Errorf("asked for %d timestamps and got %d", count, resp.GetCount())
		}
		d.replied = true
		d.problem.Store(nil)
		// Answer before making room in the window, so that b's callers can join the next batch.
		d.queue.answer(b, first, d.accept(first, count))
		d.mu.Lock()
		d.window.remove(replied)
		d.mu.Unlock()
		if !d.queue.empty() {
			d.queue.signal()
		}
	}
}

func (d *dispatcher) accept(first Timestamp, count uint32) error {
	if first <= d.last {
		return fmt.Errorf("%w: got %d after %d", ErrWentBack, first, d.last)
	}
	d.last = first + Timestamp(count) - 1
	return nil
}
