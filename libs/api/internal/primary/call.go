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

// MaxRetryDelay is the longest wait between two attempts of a call. The wait ends early when a new
// term is reported.
const MaxRetryDelay = 100 * time.Millisecond

// ErrClosed is the error of a call on a closed client.
var ErrClosed = errors.New("the client is closed")

// Retryable reports whether a call that failed with err may succeed on the next primary.
// FailedPrecondition means that another cluster has taken over the address, and Unimplemented means
// that another service has.
func Retryable(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.FailedPrecondition, codes.Unimplemented:
		return true
	case codes.Internal:
		// Retry if a proxy reset the stream, but not if the request cannot be encoded. gRPC reports
		// both as Internal.
		return strings.Contains(status.Convert(err).Message(), "RST_STREAM")
	default:
		return false
	}
}

// A Backoff makes exponentially growing pauses between attempts.
type Backoff struct{ pauses backoff.ExponentialBackOff }

// NewBackoff returns a backoff whose pauses grow up to longest. The first pauses are shorter than a
// handover of the primary, so that they add little to it.
func NewBackoff(longest time.Duration) *Backoff {
	return &Backoff{backoff.ExponentialBackOff{InitialInterval: time.Millisecond, MaxInterval: longest, Multiplier: 1.3, RandomizationFactor: 0.2}}
}

// Pause waits for the next backoff interval. If ctx ends first, the backoff is reset.
func (b *Backoff) Pause(ctx context.Context) {
	select {
	case <-time.After(b.pauses.NextBackOff()):
	case <-ctx.Done():
		b.pauses.Reset()
	}
}

// Call makes a unary call on the primary, and again on its successors, until it
// gets an answer or ctx ends.
func (t *Tracker) Call(ctx context.Context, call func(context.Context, Target) error) error {
	var last error
	retries := NewBackoff(MaxRetryDelay)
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
		retries.Pause(tryCtx)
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
	return t.ContextError(ctx, last)
}

// ContextError returns the error for a caller whose context has ended, including what the call was
// waiting for. last is the error of the last attempt, or nil.
func (t *Tracker) ContextError(ctx context.Context, last error) error {
	reason := cmp.Or(last, t.Problem())
	if address, problem := t.reportedProblem(); problem != "" && !strings.Contains(reason.Error(), problem) {
		reason = fmt.Errorf("%w; %s says: %s", reason, address, problem)
	}
	return fmt.Errorf("%w (%w)", context.Cause(ctx), reason)
}
