package tso

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

// A callerGroup is a set of callers that allocate in a loop from an oracle with a distant bound.
type callerGroup struct {
	*testing.T
	oracle  *oracle
	stop    context.CancelFunc
	callers sync.WaitGroup
	calls   []atomic.Int64
}

// startCallers starts one caller for each count. Timestamps begin ahead of the clock by lead.
func startCallers(t *testing.T, lead time.Duration, counts ...uint32) *callerGroup {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	c := &callerGroup{T: t, oracle: newOracle(time.Now, func() error { return nil }, neverStalled), stop: stop, calls: make([]atomic.Int64, len(counts))}
	c.oracle.raise(maxTarget)
	c.oracle.skipTo(tso.At(time.Now().Add(lead)))
	for i, count := range counts {
		c.callers.Go(func() {
			for ctx.Err() == nil && c.calls[i].Load() < 100_000 {
				if _, err := c.oracle.allocate(ctx, count); err == nil {
					c.calls[i].Add(1)
				}
			}
		})
	}
	t.Cleanup(func() { stop(); c.callers.Wait() })
	return c
}

// get returns one timestamp, and how long that took.
func (c *callerGroup) get() (tso.Timestamp, time.Duration) {
	c.Helper()
	start := time.Now()
	ts, err := c.oracle.allocate(c.Context(), 1)
	if err != nil {
		c.Fatal(err)
	}
	return ts, time.Since(start)
}

func TestGreedyCallersKeepPaceWithTheClockWhateverTheLead(t *testing.T) {
	for _, lead := range []time.Duration{0, time.Hour} {
		for _, counts := range [][]uint32{{tso.MaxCount}, {smallCount}, {tso.MaxCount, tso.MaxCount/2 + 1, smallCount + 1, smallCount}} {
			synctest.Test(t, func(t *testing.T) {
				c := startCallers(t, lead, counts...)
				time.Sleep(time.Second)
				ts, _ := c.get()
				// A gain below zero would mean that the limit holds callers back more than it must.
				if gain := time.Until(ts.Time()) - lead; gain > burst+overdraft || gain < -2*time.Millisecond {
					t.Errorf("from a lead of %v, callers of %v gained %v", lead, counts, gain)
				}
				for i := range counts {
					if n := c.calls[i].Load(); n < 20 {
						t.Errorf("of %v, the caller of %d was served only %d times", counts, counts[i], n)
					}
				}
			})
		}
	}
}

func TestSmallCallerDoesNotWaitBehindGreedyOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startCallers(t, time.Hour, slices.Repeat([]uint32{tso.MaxCount}, 100)...)
		for range 1000 {
			time.Sleep(300 * time.Microsecond)
			if _, waited := c.get(); waited > 0 {
				t.Fatalf("it waited %v", waited)
			}
		}
	})
}

func TestCallersThatGiveUpDoNotDelayLaterOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startCallers(t, time.Hour, slices.Repeat([]uint32{tso.MaxCount}, 1000)...)
		synctest.Wait()
		c.stop()
		c.callers.Wait()
		start := time.Now()
		if _, err := c.oracle.allocate(t.Context(), tso.MaxCount); err != nil || time.Since(start) > time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
