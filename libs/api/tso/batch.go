package tso

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A batch is one request, shared by its calls.
type batch struct {
	state atomic.Uint64 // a batchState

	done     chan struct{} // closed once first or err is set
	finished atomic.Bool   // like done, but readable without the channel's lock
	first    Timestamp
	err      error

	// gate is a cheaper way to wait for done: see gateWaiters. It is closed right after done, or
	// after gateTime if that is sooner. It is nil until the batch has gateWaiters waiters.
	gate     chan struct{}
	gateOnce sync.Once
	timer    *time.Timer
	waiters  atomic.Int64
}

// A batchState fits in one word, so that a call can join a batch without a lock. The low 32 bits
// count the timestamps to ask for, and the next 31 count the calls that have not given up.
type batchState uint64

const (
	oneCall batchState = 1 << 32
	sealed  batchState = 1 << 63 // No more calls can join.
)

func (s batchState) count() uint32 { return uint32(s) }

func (s batchState) calls() int { return int(s &^ sealed / oneCall) }

func newBatch() *batch { return &batch{done: make(chan struct{})} }

func (b *batch) load() batchState { return batchState(b.state.Load()) }

// join adds a call for count timestamps, and returns the offset of its first one. It fails if the
// batch is sealed or has no room.
func (b *batch) join(count uint32) (offset uint32, ok bool) {
	for {
		s := b.load()
		if s&sealed != 0 || s.count()+count > MaxCount {
			return 0, false
		}
		if b.state.CompareAndSwap(uint64(s), uint64(s+oneCall+batchState(count))) {
			return s.count(), true
		}
	}
}

// leave removes a call. If that was the last one, it seals the batch and returns true.
func (b *batch) leave() (abandoned bool) {
	for {
		s := b.load()
		next := s - oneCall
		if next.calls() == 0 {
			next |= sealed
		}
		if b.state.CompareAndSwap(uint64(s), uint64(next)) {
			return next.calls() == 0
		}
	}
}

func (b *batch) seal() { b.state.Or(uint64(sealed)) }

// Selecting on both a batch and a context costs twice as much as receiving from one channel. So
// once a batch has gateWaiters waiters, new ones first wait on its gate alone. They may notice the
// end of their context up to gateTime late.
const (
	gateWaiters = 8
	gateTime    = 5 * time.Millisecond
)

// wait reports whether the batch finished before ctx ended.
func (b *batch) wait(ctx context.Context) bool {
	if b.waiters.Add(1) >= gateWaiters {
		if b.gateOnce.Do(b.makeGate); b.gate != nil {
			<-b.gate
		}
		if b.finished.Load() {
			return true
		}
	}
	select {
	case <-b.done:
		return true
	case <-ctx.Done():
		return false
	}
}

func (b *batch) makeGate() {
	b.gate = make(chan struct{})
	b.timer = time.AfterFunc(gateTime, func() { close(b.gate) })
}

func (b *batch) finish(first Timestamp, err error) {
	b.first, b.err = first, err
	b.finished.Store(true)
	close(b.done)
	b.gateOnce.Do(func() {}) // From here on, no waiter makes a gate.
	if b.gate != nil && b.timer.Stop() {
		close(b.gate)
	}
}
