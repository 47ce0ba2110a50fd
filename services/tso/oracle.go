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

// An oracle serves the timestamps of one term.
type oracle struct {
	now     func() time.Time
	check   func() error           // the term's deadline
	stalled func() <-chan struct{} // closed while the bound cannot be raised
	low     chan struct{}          // tells the keeper that the bound is running out
	turn    chan struct{}          // full while a caller waits for the pace; the others queue here

	mu     sync.Mutex
	alloc  allocator
	pace   pace
	closed bool
	raised chan struct{} // closed and replaced when the bound rises or the oracle closes
}

// newOracle returns an oracle whose callers wait for the first bound.
func newOracle(now func() time.Time, check func() error, stalled func() <-chan struct{}) *oracle {
	return &oracle{
		now: now, check: check, stalled: stalled, pace: pace{paidUntil: time.Now()},
		low: make(chan struct{}, 1), turn: make(chan struct{}, 1), raised: make(chan struct{}),
	}
}

// allocate returns the first of count timestamps.
func (o *oracle) allocate(ctx context.Context, count uint32) (tso.Timestamp, error) {
	first, err := o.serve(ctx, count, false)
	if err == nil || !errors.Is(err, errMustQueue) {
		return first, err
	}
	// A channel serves its senders in order, and one that gives up costs the rest nothing.
	select {
	case o.turn <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	defer func() { <-o.turn }()
	return o.serve(ctx, count, true)
}

// serve waits for the bound, and for the pace if the caller has the turn.
func (o *oracle) serve(ctx context.Context, count uint32, hasTurn bool) (tso.Timestamp, error) {
	for {
		now := tso.At(o.now())
		o.mu.Lock()
		if o.closed {
			o.mu.Unlock()
			return 0, errNotServing
		}
		if o.alloc.overflows(now, count) {
			// The pace follows the monotonic clock, whatever the wall clock does.
			if delay, ok := o.pace.admit(time.Now(), count, hasTurn); !ok {
				o.mu.Unlock()
				if !hasTurn {
					return 0, errMustQueue
				}
				paceWaits.Add(1)
				time.Sleep(delay) // At most the overdraft.
				continue
			}
		}
		first, ok := o.alloc.take(now, count)
		_, due := o.alloc.nextBound(now)
		raised := o.raised
		o.mu.Unlock()

		if due {
			select {
			case o.low <- struct{}{}:
			default:
			}
		}
		// Check last: a pause before this point may have outlasted the term, and
		// after it the answer is only late.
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

// raise is told of a bound once etcd has it.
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
	// skipTo may have passed the bound.
	return min(o.alloc.last, o.alloc.bound)
}
