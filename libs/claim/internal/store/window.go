package store

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const maxWindow = 64

// A window limits how many requests of one kind a client has on their way. It is for the requests
// that a slow etcd provokes, and that would keep it slow: takeovers of the terms that have ended,
// and reads that check on silent watches.
//
// It has room for one request at first, and doubles with each round of quick answers while more are
// waiting. One slow answer closes it again. The zero value is ready to use.
type window struct {
	mu       sync.Mutex
	extra    int // there is room for this many more than one
	inFlight int
	waiting  list.List // of channels, each of which is closed to admit its caller
}

func (w *window) enter(ctx context.Context) error {
	admitted := make(chan struct{})
	w.mu.Lock()
	place := w.waiting.PushBack(admitted)
	w.admit()
	w.mu.Unlock()

	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-admitted:
		w.inFlight--
		w.admit()
	default:
		w.waiting.Remove(place)
	}
	return context.Cause(ctx)
}

// run waits for room, and calls request. That returns false if it found that it need not send
// anything. Otherwise it counts as slow if it took slowAfter or longer. run returns false if ctx ends
// before there is room.
func (w *window) run(ctx context.Context, slowAfter time.Duration, request func() (sent bool)) bool {
	if w.enter(ctx) != nil {
		return false
	}
	start := time.Now()
	sent := request()

	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight--
	if time.Since(start) >= slowAfter || w.inFlight+w.waiting.Len() == 0 {
		w.extra = 0
	} else if sent && w.waiting.Len() > 0 {
		w.extra = min(w.extra+1, maxWindow-1)
	}
	w.admit()
	return true
}

// admit lets in the callers for whom there is room. The caller holds w.mu.
func (w *window) admit() {
	for ; w.inFlight <= w.extra && w.waiting.Len() > 0; w.inFlight++ {
		admitted, _ := w.waiting.Remove(w.waiting.Front()).(chan struct{})
		close(admitted)
	}
}

// Takeover calls write once the client may send one more takeover, unless ctx ends first. length is
// that of the term. write reports whether it sent a request.
func (s *Store) Takeover(ctx context.Context, length time.Duration, write func() (sent bool)) {
	s.state.takeovers.run(ctx, length/8, write)
}
