package tso

import (
	"context"
	"slices"
	"sync"
)

// A batch is one request, shared by its callers.
type batch struct {
	count   uint32
	callers int // still waiting

	done  chan struct{} // closed once first or err is set
	first Timestamp
	err   error
}

func (b *batch) finish(first Timestamp, err error) {
	b.first, b.err = first, err
	close(b.done)
}

// A queue holds the batches that have not been sent. Callers join only those, so
// no caller gets a timestamp that was asked for before its call began.
type queue struct {
	filled chan struct{}

	mu      sync.Mutex
	batches []*batch
	closed  *batch // what callers get after close
}

func newQueue() *queue { return &queue{filled: make(chan struct{}, 1)} }

// join returns the caller's batch, and the offset of its timestamps in it.
func (q *queue) join(count uint32) (*batch, uint32) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed != nil {
		return q.closed, 0
	}
	if n := len(q.batches); n == 0 || q.batches[n-1].count+count > MaxCount {
		q.batches = append(q.batches, &batch{done: make(chan struct{})})
		select {
		case q.filled <- struct{}{}:
		default:
		}
	}
	b := q.batches[len(q.batches)-1]
	b.count += count
	b.callers++
	return b, b.count - count
}

// leave drops a batch with its last caller, so an outage cannot grow the queue.
func (q *queue) leave(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b.callers--; b.callers == 0 {
		q.batches = slices.DeleteFunc(q.batches, func(other *batch) bool { return other == b })
	}
}

// wanted reports whether anyone still waits for b.
func (q *queue) wanted(b *batch) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return b.callers > 0
}

// take waits for a batch and seals it. It returns nil if ctx ends.
func (q *queue) take(ctx context.Context) *batch {
	for {
		q.mu.Lock()
		if len(q.batches) > 0 {
			b := q.batches[0]
			q.batches = slices.Delete(q.batches, 0, 1)
			q.mu.Unlock()
			return b
		}
		q.mu.Unlock()
		select {
		case <-q.filled:
		case <-ctx.Done():
			return nil
		}
	}
}

// close fails the waiting batches and all later callers.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = &batch{done: make(chan struct{})}
	for _, b := range append(q.batches, q.closed) {
		b.finish(0, ErrClosed)
	}
	q.batches = nil
}
