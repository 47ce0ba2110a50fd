package hold

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Keep renews the hold four times per length until it ends, and returns once
// every call of renew has. An error from renew that wraps ErrLost ends the hold.
//
// A slow renewal is not waited for: it may be stuck on a partitioned member, so
// another is sent beside it. Calls of renew therefore overlap.
func (h *Hold) Keep(renew func(context.Context) error) {
	h.KeepFor(func(ctx context.Context) (time.Duration, error) { return h.length, renew(ctx) })
}

// KeepFor is Keep for renewals that may grant less than the hold's length. Each returns
// for how long the hold is good, counted from when renew was called.
func (h *Hold) KeepFor(renew func(context.Context) (time.Duration, error)) {
	type reply struct {
		sent, granted time.Duration
		err           error
	}
	var (
		interval = h.length / 4
		resend   = h.length / 12
		replies  = make(chan reply)
		next     = interval    // when to send again, since epoch
		newest   time.Duration // when the newest acknowledged renewal was sent
		calls    sync.WaitGroup
	)
	defer calls.Wait()

	for h.Check() == nil {
		// Read the clock first: a slow reply must not lengthen the hold.
		now := time.Since(h.epoch)
		if now >= next {
			next = now + resend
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
			case r.sent < newest:
				// Overtaken by a later renewal.
			case r.err != nil:
				h.failure.Store(&r.err)
			case h.Check() == nil:
				// A shorter grant counts as a whole one that was sent that much earlier.
				since := r.sent - max(h.length-r.granted, 0)
				newest, next = r.sent, max(since+interval, r.sent+resend)
				h.renewed.Store(max(int64(since), h.renewed.Load()))
				h.failure.Store(nil)
			}
		case <-time.After(min(next-now, h.remaining())):
		case <-h.ctx.Done():
		}
	}
}
