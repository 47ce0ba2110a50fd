package tso

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/internal/primary"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// A dispatcher sends one batch at a time. Calls that arrive meanwhile form the next batch.
type dispatcher struct {
	*Client
	last Timestamp // the largest timestamp received

	// The stream is opened on first use, and ends with the target's term.
	target      primary.Target
	stream      tsopb.TimestampService_AllocateClient
	closeStream context.CancelFunc
	resp        tsopb.AllocateResponse
}

func (d *dispatcher) run(ctx context.Context) {
	defer d.queue.close()
	for b := d.queue.take(ctx); b != nil; b = d.queue.take(ctx) {
		first, err := d.fetch(ctx, b)
		d.queue.answer(b, first, err)
	}
}

// fetch requests a batch's timestamps. It retries until it has an answer or no caller is waiting.
func (d *dispatcher) fetch(ctx context.Context, b *batch) (Timestamp, error) {
	for retries := primary.NewBackoff(primary.MaxRetryDelay); ctx.Err() == nil; retries.Pause(d.target.Term) {
		if d.stream == nil {
			d.target = d.tracker.Target()
		}
		if d.target.Conn != nil {
			first, err := d.exchange(b.count)
			if err == nil {
				d.problem.Store(nil)
				return first, d.accept(first, b.count)
			}
			d.closeStream()
			if d.stream = nil; !primary.Retryable(err) {
				return 0, err
			}
			d.recordProblem(err)
		}
		if d.queue.callers(b) == 0 {
			return 0, context.Canceled
		}
	}
	return 0, ErrClosed
}

// recordProblem saves err for the error message of callers that time out.
func (d *dispatcher) recordProblem(err error) {
	if d.target.Term.Err() != nil {
		d.problem.Store(nil) // The error came from a former primary.
		return
	}
	d.problem.Store(&err)
}

func (d *dispatcher) accept(first Timestamp, count uint32) error {
	if first <= d.last {
		return fmt.Errorf("%w: got %d after %d", ErrWentBack, first, d.last)
	}
	d.last = first + Timestamp(count) - 1
	return nil
}

func (d *dispatcher) exchange(count uint32) (_ Timestamp, err error) {
	if d.stream == nil {
		var ctx context.Context
		ctx, d.closeStream = context.WithCancel(d.target.Term)
		if d.stream, err = tsopb.NewTimestampServiceClient(d.target.Conn).Allocate(ctx); err != nil {
			return 0, err
		}
	}
	// If the stream has ended, Send returns io.EOF and RecvMsg returns the reason.
	if err := d.stream.Send(&tsopb.AllocateRequest{Count: count, ClusterId: d.target.ClusterID}); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	switch err := d.stream.RecvMsg(&d.resp); {
	case errors.Is(err, io.EOF):
		return 0, status.Error(codes.Unavailable, "the server ended the stream")
	case err != nil:
		return 0, err
	case d.resp.GetCount() != count:
		return 0, fmt.Errorf("asked for %d timestamps and got %d", count, d.resp.GetCount())
	default:
		return Timestamp(d.resp.GetFirst()), nil
	}
}
