package tso

import (
	"context"
	"sync"

	"github.com/tenure/tenure/libs/api/internal/primary"
)

// A dispatcher sends the queue's batches to the primary, on one stream at a time. When a stream
// ends, it sends the unanswered batches again on the next, in their original order.
type dispatcher struct {
	*Client
	// Only the current stream's receiver uses these fields, or run while there is no stream.
	last    Timestamp // the largest timestamp received
	replied bool      // whether the stream has had a reply

	mu     sync.Mutex
	window window
}

func (d *dispatcher) run(ctx context.Context) {
	defer d.queue.close()
	for ctx.Err() == nil {
		d.dispatch(ctx)
		select {
		case <-d.queue.wake:
		case <-ctx.Done():
		}
	}
}

// dispatch opens streams until one of them ends and leaves no call waiting.
func (d *dispatcher) dispatch(ctx context.Context) {
	retries := primary.NewBackoff(primary.MaxRetryDelay)
	for ctx.Err() == nil && !d.queue.empty() {
		target := d.tracker.Target()
		if target.Conn != nil {
			d.replied = false
			retry := d.settle(target, d.stream(target))
			if d.replied {
				retries = primary.NewBackoff(primary.MaxRetryDelay)
			}
			if !retry {
				continue
			}
		}
		retries.Pause(target.Term)
	}
}

// settle deals with the batches that were in flight when a stream ended with err. It reports
// whether the oldest one must be tried again.
func (d *dispatcher) settle(target primary.Target, err error) (retry bool) {
	unanswered := d.window.reset()
	switch {
	case len(unanswered) == 0:
		return false
	case !primary.Retryable(err):
		// The server answers in order, so it has refused the oldest batch and not read the others.
		unanswered[0].finish(0, err)
		d.queue.putBack(unanswered[1:])
		return false
	case target.Term.Err() != nil:
		d.problem.Store(nil) // The error came from a former primary.
	default:
		d.problem.Store(&err)
	}
	d.queue.putBack(unanswered)
	return true
}
