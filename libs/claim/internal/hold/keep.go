package hold

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Keep renews the hold on its [Schedule] until it ends, and returns once every call of renew has
// returned. An error from renew that wraps ErrLost ends the hold.
//
// Keep does not wait for a slow renewal, which may be stuck on a partitioned member, but sends
// another. Calls of renew therefore overlap.
func (h *Hold) Keep(renew func(context.Context) error) {
	h.KeepFor(func(ctx context.Context) (time.Duration, error) { return h.length, renew(ctx) })
}

// KeepFor is Keep for renewals that may grant less than the hold's length. Each call of renew
// returns for how long the hold is good, counted from the start of that call.
func (h *Hold) KeepFor(renew func(context.Context) (time.Duration, error)) {
	type reply struct {
		sent, granted time.Duration
		err           error
	}
	var (
		schedule = *h.schedule.Load()
		replies  = make(chan reply)
		calls    sync.WaitGroup
	)
	defer calls.Wait()

	for h.Check() == nil {
		// Read the clock first: a slow reply must not lengthen the hold.
		now := h.now()
		next := schedule.Decide(now)
		if next.Renew {
			schedule = schedule.Sent(now)
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(h.ctx, h.length)
				defer cancel()
				r := reply{sent: now}
				r.granted, r.err = renew(ctx)
				select {
				case replies <- r:
				case <-h.ctx.Done():
				}
			})
		}
		select {
		case r := <-replies:
			switch {
			case errors.Is(r.err, ErrLost):
				h.End(r.err)
			case schedule.Superseded(r.sent):
				// A later renewal has been acknowledged, so this one's result no longer matters.
			case r.err != nil:
				h.failure.Store(&r.err)
			case h.Check() == nil:
				renewed := schedule.Acknowledged(r.sent, r.granted, h.now())
				schedule = renewed
				h.schedule.Store(&renewed)
				h.failure.Store(nil)
			}
		case <-time.After(next.Wait):
		case <-h.ctx.Done():
		}
	}
}
