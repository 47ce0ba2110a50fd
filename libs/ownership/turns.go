package ownership

import (
	"context"
	"sync"
)

// turns lets one caller at a time work on each name.
type turns struct {
	mu    sync.Mutex
	taken map[name]chan struct{} // each is closed when its turn ends
}

// take waits for the turn on n, or for the end of ctx.
func (t *turns) take(ctx context.Context, n name) (end func(), err error) {
	for {
		t.mu.Lock()
		ended, taken := t.taken[n]
		if !taken {
			if t.taken == nil {
				t.taken = map[name]chan struct{}{}
			}
			t.taken[n] = make(chan struct{})
		}
		t.mu.Unlock()
		if !taken {
			return func() { t.end(n) }, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *turns) end(n name) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.taken[n])
	delete(t.taken, n)
}
