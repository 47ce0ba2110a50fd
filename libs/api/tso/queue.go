package tso

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A batch is one request, shared by its callers.
type batch struct {
	count   uint32
	callers int // how many are still waiting

	done     chan struct{} // closed once first or err is set
	finished atomic.Bool   // like done, but readable without the channel's lock
	first    Timestamp
	err      error

	// gate is a cheaper way to wait for done: see gateCallers. It is closed right after done, or
	// after gateTime if that is sooner. It is nil until the batch has gateCallers callers.
	gate  chan struct{}
	timer *time.Timer
}

// Selecting on both a batch and a context costs twice as much as receiving from one channel. So
// once a batch has gateCallers callers, new callers first wait on its gate alone. They may notice
// the end of their context up to gateTime late.
const (
	gateCallers = 8
	gateTime    = 5 * time.Millisecond
)

func (b *batch) finish(first Timestamp, err error) {
	b.first, b.err = first, err
	b.finished.Store(true)
	close(b.done)
	if b.gate != nil && b.timer.Stop() {
		close(b.gate)
	}
}

// A ticket is one caller's place in a batch.
type ticket struct {
	*batch
	offset uint32
	gate   <-chan struct{} // the batch's gate at the time the caller joined
}

// wait reports whether the batch finished before ctx ended.
func (t ticket) wait(ctx context.Context) bool {
	if t.gate != nil {
		<-t.gate
		if t.finished.Load() {
			return true
		}
	}
	select {
	case <-t.done:
		return true
	case <-ctx.Done():
		return false
	}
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

func (q *queue) join(count uint32) ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed != nil {
		return ticket{batch: q.closed}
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
	if b.callers >= gateCallers && b.gate == nil {
		b.gate = make(chan struct{})
		b.timer = time.AfterFunc(gateTime, func() { close(b.gate) })
	}
	return ticket{b, b.count - count, b.gate}
}

// leave removes a caller from b. It drops the batch when its last caller leaves, so that the queue
// cannot grow during an outage.
func (q *queue) leave(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b.callers--; b.callers == 0 {
		q.batches = slices.DeleteFunc(q.batches, func(other *batch) bool { return other == b })
	}
}

// callers returns how many still wait for b.
func (q *queue) callers(b *batch) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return b.callers
}

// answer finishes b, and then yields the processor for as long as b's callers keep joining the next
// batch. Otherwise callers in a tight loop split into two groups that take turns, and each call
// costs two round trips. It never sleeps.
func (q *queue) answer(b *batch, first Timestamp, err error) {
	all := q.waiting() + q.callers(b)
	b.finish(first, err)
	for seen := -1; all > 1; runtime.Gosched() {
		now := q.waiting()
		if now == seen || now >= all {
			return
		}
		seen = now
	}
}

// waiting returns the number of callers in the next batch.
func (q *queue) waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return 0
	}
	return q.batches[0].callers
}

// take waits for a batch and removes it from the queue, so that no more callers can join it. It
// returns nil if ctx ends.
func (q *queue) take(ctx context.Context) *batch {
	for ctx.Err() == nil {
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
		}
	}
	return nil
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
