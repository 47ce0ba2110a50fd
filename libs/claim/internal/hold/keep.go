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
	type reply struct {
		sent time.Duration
		err  error
	}
	var (
		interval = h.length / 4
		resend   = h.length / 12
		replies  = make(chan reply)
		next     = interval // when to send again, since epoch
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
				r := reply{now, renew(ctx)}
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
			case r.sent < time.Duration(h.renewed.Load()):
				// Overtaken by a later renewal.
			case r.err != nil:
				h.failure.Store(&r.err)
			case h.Check() == nil:
				h.renewed.Store(int64(r.sent))
				h.failure.Store(nil)
				next = r.sent + interval
			}
		case <-time.After(min(next-now, h.remaining())):
		case <-h.ctx.Done():
		}
	}
}
