package tso

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

var errNotServing = errors.New("the term is over, or the primary is stalled")

// An oracle serves the timestamps of one term.
type oracle struct {
	now     func() time.Time
	check   func() error           // the term's deadline
	stalled func() <-chan struct{} // closed while the bound cannot be raised
	low     chan struct{}          // tells the keeper that the bound is running out

	mu     sync.Mutex
	alloc  allocator
	closed bool
	raised chan struct{} // closed and replaced when the bound rises or the oracle closes
}

// newOracle returns an oracle whose callers wait for the first bound.
func newOracle(now func() time.Time, check func() error, stalled func() <-chan struct{}) *oracle {
	return &oracle{
		now: now, check: check, stalled: stalled,
		low: make(chan struct{}, 1), raised: make(chan struct{}),
	}
}

// allocate returns the first of count timestamps.
func (o *oracle) allocate(ctx context.Context, count uint32) (tso.Timestamp, error) {
	for {
		now := tso.At(o.now())
		o.mu.Lock()
		if o.closed {
			o.mu.Unlock()
			return 0, errNotServing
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
