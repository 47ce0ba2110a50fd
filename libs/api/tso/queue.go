package tso

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A queue holds the batches that are waiting to be sent, oldest first. A batch is sealed before it
// is sent, so no call gets a timestamp that was asked for before the call began.
type queue struct {
	wake   chan struct{}         // tells the dispatcher that it may have a batch to send
	newest atomic.Pointer[batch] // the batch that calls try to join; written under mu

	mu      sync.Mutex
	batches []*batch
	closed  *batch // what calls get after close
}

func newQueue() *queue {
	q := &queue{wake: make(chan struct{}, 1)}
	none := newBatch()
	none.seal()
	q.newest.Store(none)
	return q
}

// join adds a call for count timestamps. It returns the call's batch, and its offset in that batch.
func (q *queue) join(count uint32) (*batch, uint32) {
	b := q.newest.Load()
	if offset, ok := b.join(count); ok {
		return b, offset
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed != nil {
		return q.closed, 0
	}
	b = q.newest.Load() // Another call may have started a batch meanwhile.
	if offset, ok := b.join(count); ok {
		return b, offset
	}
	b = newBatch()
	b.join(count)
	q.batches = append(q.batches, b)
	q.newest.Store(b)
	q.signal()
	return b, 0
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// leave removes a call from b. It drops the batch when its last call leaves, so that calls that
// time out cannot make the queue grow during an outage.
func (q *queue) leave(b *batch) {
	if b.leave() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.batches = slices.DeleteFunc(q.batches, func(other *batch) bool { return other == b })
	}
}

func (q *queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.batches) == 0
}

// waiting returns the number of calls in the next batch.
func (q *queue) waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return 0
	}
	return q.batches[0].load().calls()
}

// take seals the next batch and removes it from the queue. It returns nil if there is none.
func (q *queue) take() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return nil
	}
	b := q.batches[0]
	b.seal()
	q.batches = slices.Delete(q.batches, 0, 1)
	return b
}

// putBack returns batches that got no reply to the front of the queue, except those that every
// call has left.
func (q *queue) putBack(unanswered []*batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wanted := slices.DeleteFunc(unanswered, func(b *batch) bool { return b.load().calls() == 0 })
	q.batches = slices.Insert(q.batches, 0, wanted...)
}

// answer finishes b, and then yields the processor for as long as b's callers keep joining the next
// batch. Otherwise callers in a tight loop split into two groups that take turns, and each call
// costs two round trips. It never sleeps.
func (q *queue) answer(b *batch, first Timestamp, err error) {
	all := q.waiting() + b.load().calls()
	b.finish(first, err)
	for seen := -1; all > 1; runtime.Gosched() {
		now := q.waiting()
		if now == seen || now >= all {
			return
		}
		seen = now
	}
}

// close fails the waiting batches and all later calls.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = newBatch()
	for _, b := range append(q.batches, q.closed) {
		b.seal()
		b.finish(0, ErrClosed)
	}
	q.batches = nil
}
