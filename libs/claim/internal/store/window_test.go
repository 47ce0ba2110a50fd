package store

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// flood passes n requests through w, and returns the most that ran at once.
func flood(ctx context.Context, w *window, n int, took time.Duration, sent bool) (most int) {
	var (
		callers sync.WaitGroup
		mu      sync.Mutex
		running int
	)
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		running += change
		most = max(most, running)
	}
	for range n {
		callers.Go(func() {
			w.run(ctx, time.Second, func() bool {
				count(1)
				defer count(-1)
				time.Sleep(took)
				return sent
			})
		})
	}
	callers.Wait()
	return most
}

func TestWindowOpensOnlyForQuickAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w window
		for _, tc := range []struct {
			took time.Duration
			sent bool
			most int
		}{{time.Millisecond, true, maxWindow}, {time.Second, true, 1}, {time.Millisecond, false, 1}} {
			if most := flood(t.Context(), &w, 500, tc.took, tc.sent); most != tc.most {
				t.Errorf("%+v: %d ran at once", tc, most)
			}
		}
	})
}

func TestCallersThatGiveUpLeaveRoomInTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w window
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		flood(ctx, &w, 100, time.Second, true)
		if w.inFlight != 0 || w.waiting.Len() != 0 {
			t.Errorf("%d are counted as running, and %d as waiting", w.inFlight, w.waiting.Len())
		}
	})
}
