package tso

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

var (
	errNotServing = errors.New("the term is over, or the primary is stalled")
	errMustQueue  = errors.New("the request must wait its turn")
)

// An oracle serves the timestamps of one term. A caller waits if the saved bound is too low for its
// request, or if the rate limit is reached.
type oracle struct {
	now      func() time.Time
	check    func() error           // fails once the term's deadline has passed
	stalled  func() <-chan struct{} // closed while the bound cannot be raised
	boundLow chan struct{}          // tells keepBound that the bound is running out
	turn     chan struct{}          // held by the caller that waits for the rate limit; the others queue on it

	mu      sync.Mutex
	alloc   allocator
	limiter rateLimiter
	closed  bool
	raised  chan struct{} // closed and replaced when the bound rises or the oracle closes
}

// newOracle returns an oracle whose callers wait for the first bound.
func newOracle(now func() time.Time, check func() error, stalled func() <-chan struct{}) *oracle {
	return &oracle{
		now: now, check: check, stalled: stalled, limiter: rateLimiter{spentUntil: time.Now()},
		boundLow: make(chan struct{}, 1), turn: make(chan struct{}, 1), raised: make(chan struct{}),
	}
}

// allocate returns the first of count timestamps.
func (o *oracle) allocate(ctx context.Context, count uint32) (tso.Timestamp, error) {
	first, err := o.serve(ctx, count, false)
	if err == nil || !errors.Is(err, errMustQueue) {
		return first, err
	}
	// Queue on a channel instead of a mutex: blocked senders are served in order, and one whose
	// context ends leaves the queue without delaying the rest.
	select {
	case o.turn <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	defer func() { <-o.turn }()
	return o.serve(ctx, count, true)
}

// serve allocates count timestamps, and waits for the bound to rise if necessary. At the rate limit
// it waits if the caller has the turn, and otherwise returns errMustQueue.
func (o *oracle) serve(ctx context.Context, count uint32, hasTurn bool) (tso.Timestamp, error) {
	for {
		now := tso.At(o.now())
		o.mu.Lock()
		if o.closed {
			o.mu.Unlock()
			return 0, errNotServing
		}
		if o.alloc.overflows(now, count) {
			// The rate limit uses the monotonic clock, so wall clock steps do not affect it.
			if delay, ok := o.limiter.admit(time.Now(), count, hasTurn); !ok {
				o.mu.Unlock()
				if !hasTurn {
					return 0, errMustQueue
				}
				rateLimitWaits.Add(1)
				time.Sleep(delay) // The delay is about as long as overdraft at most.
				continue
			}
		}
		first, ok := o.alloc.take(now, count)
		_, due := o.alloc.nextBound(now)
		raised := o.raised
		o.mu.Unlock()

		if due {
			select {
			case o.boundLow <- struct{}{}:
			default:
			}
		}
		// Check the term last. A pause before this point may have outlasted the term. A pause after
		// it only delays a timestamp that was valid when it was allocated.
		if o.check() != nil {
			return 0, errNotServing
		}
		if ok {
			return first, nil
		}
		select {
		case <-raised:
		case <-o.stalled():
			return 0, errNotServing
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// skipTo marks everything up to ts as used.
func (o *oracle) skipTo(ts tso.Timestamp) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.alloc.last = max(o.alloc.last, ts)
}

func (o *oracle) nextBound() (tso.Timestamp, bool) {
	now := tso.At(o.now())
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.alloc.nextBound(now)
}

// raise lets the oracle serve up to bound. Call it only after etcd has stored the bound.
func (o *oracle) raise(bound tso.Timestamp) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.alloc.bound = bound
	close(o.raised)
	o.raised = make(chan struct{})
}

// close ends all allocation. It returns a timestamp that is no less than any
// issued in this term or before, or zero if the term never served.
func (o *oracle) close() tso.Timestamp {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	close(o.raised)
	// skipTo may have moved last above the bound, but nothing above the bound was issued.
	return min(o.alloc.last, o.alloc.bound)
}
