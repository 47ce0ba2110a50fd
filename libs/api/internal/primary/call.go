package primary

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// suspectAfter is how long a call may go unanswered before the other instances
// are asked about the primary, and how often from then on. A frozen primary
// keeps its connections open, so only they can tell.
const suspectAfter = 50 * time.Millisecond

// Retryable reports whether a call that failed with err may succeed on the next
// primary. FailedPrecondition means that another cluster has taken the address,
// and Unimplemented that another service has.
func Retryable(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.FailedPrecondition, codes.Unimplemented:
		return true
	default:
		return false
	}
}

// A Pacer spaces out the attempts of one caller.
type Pacer struct {
	tracker *Tracker
	pauses  backoff.ExponentialBackOff
}

// NewPacer starts with pauses as short as a handover, and ends with ones that
// add little to a failover.
func (t *Tracker) NewPacer() *Pacer {
	return &Pacer{tracker: t, pauses: backoff.ExponentialBackOff{
		InitialInterval: time.Millisecond, MaxInterval: 40 * time.Millisecond, Multiplier: 1.3, RandomizationFactor: 0.2,
	}}
}

// Reset is called after a success.
func (p *Pacer) Reset() { p.pauses.Reset() }

// Pause asks who the primary is, and waits a little or until changed is closed.
func (p *Pacer) Pause(ctx context.Context, changed <-chan struct{}) {
	p.tracker.Ask()
	select {
	case <-time.After(p.pauses.NextBackOff()):
	case <-changed:
		p.Reset()
	case <-ctx.Done():
	}
}

// Supervise returns when ctx ends or changed is closed. Meanwhile it asks who the
// primary is whenever stalled says that a call is waiting.
func (t *Tracker) Supervise(ctx context.Context, changed <-chan struct{}, stalled func() bool) {
	tick := time.NewTicker(suspectAfter)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			if stalled() {
				t.Ask()
			}
		case <-changed:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Call makes a unary call on the primary, and again on its successors, until it
// gets an answer or ctx ends.
func (t *Tracker) Call(ctx context.Context, call func(context.Context, Target) error) error {
	var last error
	for pacer := t.NewPacer(); ctx.Err() == nil; {
		if t.ctx.Err() != nil {
			return ErrClosed
		}
		target, changed := t.Target()
		if target.Conn == nil {
			last = t.Problem()
		} else if last = t.callOnce(ctx, target, changed, call); last == nil || (!Retryable(last) && ctx.Err() == nil) {
			return last
		}
		pacer.Pause(ctx, changed)
	}
	return GiveUp(ctx, last)
}

func (t *Tracker) callOnce(ctx context.Context, target Target, changed <-chan struct{}, call func(context.Context, Target) error) error {
	ctx, cancel := context.WithCancel(ctx)
	supervised := make(chan struct{})
	go func() {
		defer close(supervised)
		defer cancel()
		t.Supervise(ctx, changed, func() bool { return true })
	}()
	err := call(ctx, target)
	cancel()
	<-supervised
	return err
}

// ErrClosed is the error of a call on a closed client.
var ErrClosed = errors.New("the client is closed")

// GiveUp is the error of a caller whose context ended after last went wrong.
func GiveUp(ctx context.Context, last error) error {
	if last == nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w (last error: %w)", context.Cause(ctx), last)
}
