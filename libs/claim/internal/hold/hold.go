// Package hold keeps the local side of a lease, a claim or a term: a deadline
// on the monotonic clock, and a context that ends with the cause of the loss.
package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// The causes for which a hold ends. Package claim documents them.
var (
	ErrLost     = errors.New("no longer held")
	ErrExpired  = fmt.Errorf("%w: the deadline passed without a renewal", ErrLost)
	ErrRevoked  = fmt.Errorf("%w: removed or replaced in etcd", ErrLost)
	ErrReleased = fmt.Errorf("%w: released", ErrLost)
	ErrRewound  = fmt.Errorf("%w: etcd's revision went back, as after a restore from a snapshot", ErrLost)
)

// A Hold is valid until its deadline passes, its parent ends or End is called.
// Once ended it stays ended. A nil Hold has always been over.
type Hold struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	parent *Hold

	length   time.Duration            // zero when only the parent has a deadline
	epoch    time.Time                // the schedule's times count from here
	schedule atomic.Pointer[Schedule] // as of the newest acknowledged renewal
	failure  atomic.Pointer[error]    // why the newest renewal failed, if it did
	// lastDeadline is set when a child ends, because its parent may go on being renewed.
	lastDeadline atomic.Pointer[time.Time]
}

// New returns a hold that lasts for length from sent, the time read just before
// the request that won it was sent. The parent may be nil.
func New(parent *Hold, sent time.Time, length time.Duration) *Hold {
	return Start(parent, sent, NewSchedule(length))
}

// Start is like [New], but takes a schedule instead of a length.
func Start(parent *Hold, sent time.Time, schedule Schedule) *Hold {
	h := &Hold{parent: parent, epoch: sent, length: schedule.length}
	h.schedule.Store(&schedule)
	base := context.Background()
	if parent != nil {
		base = parent.ctx
	}
	h.ctx, h.cancel = context.WithCancelCause(base)
	return h
}

// Child returns a hold that has h's deadline but can be ended on its own.
func (h *Hold) Child() *Hold { return New(h, time.Time{}, 0) }

// Context is cancelled, with the cause, when the hold ends.
func (h *Hold) Context() context.Context { return cmp.Or(h, neverHeld).ctx }

var neverHeld = func() *Hold {
	h := New(nil, time.Time{}, 0)
	h.End(fmt.Errorf("%w: it was never acquired; for a unit test, use package holdtest", ErrLost))
	return h
}()

// End ends the hold. The first cause wins.
func (h *Hold) End(cause error) {
	if h.parent != nil && h.lastDeadline.Load() == nil {
		deadline := h.Deadline()
		h.lastDeadline.CompareAndSwap(nil, &deadline)
	}
	h.cancel(cause)
}

// Fail ends the hold because the watch on its key has stopped with err.
func (h *Hold) Fail(err error) {
	if !errors.Is(err, ErrLost) {
		err = fmt.Errorf("%w: cannot watch the key: %w", ErrLost, err)
	}
	h.End(err)
}

// Check returns nil while the hold is valid, and the cause afterwards. It reads the clock itself,
// because after a process pause the caller may run before any timer fires.
func (h *Hold) Check() error {
	if h == nil {
		h = neverHeld
	}
	for p := h; p != nil && h.ctx.Err() == nil; p = p.parent {
		if p.length > 0 && p.schedule.Load().Expired(p.now()) {
			cause := p.expiry()
			p.End(cause)
			// End h too: another goroutine may have cancelled p, but not yet p's children.
			h.End(cause)
		}
	}
	if h.ctx.Err() == nil {
		return nil
	}
	return context.Cause(h.ctx)
}

// Deadline returns when the hold expires unless it is renewed. An ended hold
// keeps its last one.
func (h *Hold) Deadline() time.Time {
	if h == nil {
		return time.Time{}
	}
	if last := h.lastDeadline.Load(); last != nil {
		return *last
	}
	deadline := time.Now().Add(h.schedule.Load().Deadline() - h.now())
	if h.parent != nil {
		if outer := h.parent.Deadline(); h.length == 0 || outer.Before(deadline) {
			return outer
		}
	}
	return deadline
}

// now returns the time since h.epoch, which is how the schedule measures time.
func (h *Hold) now() time.Duration { return time.Since(h.epoch) }

func (h *Hold) expiry() error {
	if err := h.failure.Load(); err != nil {
		return fmt.Errorf("%w: %w", ErrExpired, *err)
	}
	return ErrExpired
}

// CauseLabel gives the metric label for the end of a hold.
func CauseLabel(err error) string {
	switch {
	case errors.Is(err, ErrExpired):
		return "expired"
	case errors.Is(err, ErrRevoked):
		return "revoked"
	case errors.Is(err, ErrRewound):
		return "rewound"
	case errors.Is(err, ErrReleased):
		return "released"
	default:
		return "failed"
	}
}
