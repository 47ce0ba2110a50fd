package primary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// RetryTime is the longest wait between two tries of a call. News of another term
// cuts the wait short.
const RetryTime = 100 * time.Millisecond

// ErrClosed is the error of a call on a closed client.
var ErrClosed = errors.New("the client is closed")

// Retryable reports whether a call that failed with err may succeed on the next
// primary. FailedPrecondition means that another cluster has taken the address,
// and Unimplemented that another service has.
func Retryable(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.FailedPrecondition, codes.Unimplemented:
		return true
	case codes.Internal:
		// A proxy has reset the stream. The same code is given to a request that cannot be encoded.
		return strings.Contains(status.Convert(err).Message(), "RST_STREAM")
	default:
		return false
	}
}

// A Pacer spaces out attempts.
type Pacer struct{ pauses backoff.ExponentialBackOff }

// NewPacer starts with pauses that are shorter than a handover.
func NewPacer(longest time.Duration) *Pacer {
	return &Pacer{backoff.ExponentialBackOff{InitialInterval: time.Millisecond, MaxInterval: longest, Multiplier: 1.3, RandomizationFactor: 0.2}}
}

// Pause waits a little. If ctx ends first, the pauses start again from the shortest.
func (p *Pacer) Pause(ctx context.Context) {
	select {
	case <-time.After(p.pauses.NextBackOff()):
	case <-ctx.Done():
		p.pauses.Reset()
	}
}

// Call makes a unary call on the primary, and again on its successors, until it
// gets an answer or ctx ends.
func (t *Tracker) Call(ctx context.Context, call func(context.Context, Target) error) error {
	var last error
	pacer := NewPacer(RetryTime)
	try := func(target Target) (done bool) {
		tryCtx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(target.Term, cancel)()
		if target.Conn != nil {
			err := call(tryCtx, target)
			if err != nil && tryCtx.Err() != nil {
				return false
			}
			if last = err; !Retryable(err) {
				return true
			}
		}
		pacer.Pause(tryCtx)
		return false
	}
	for ctx.Err() == nil {
		if t.ctx.Err() != nil {
			return ErrClosed
		}
		if try(t.Target()) {
			return last
		}
	}
	return t.GiveUp(ctx, last)
}

// GiveUp is the error of a caller whose context has ended. last is the error of
// its last try, if one failed.
func (t *Tracker) GiveUp(ctx context.Context, last error) error {
	obstacle := cmp.Or(last, t.Problem())
	if address, problem := t.complaint(); problem != "" && !strings.Contains(obstacle.Error(), problem) {
		obstacle = fmt.Errorf("%w; %s says: %s", obstacle, address, problem)
	}
	return fmt.Errorf("%w (%w)", context.Cause(ctx), obstacle)
}
