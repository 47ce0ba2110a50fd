package store_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/store"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// hedger runs tries that make no request, on a fake clock.
type hedger struct {
	*testing.T
	store *store.Store

	tries, running, most atomic.Int64
}

func withHedger(t *testing.T, test func(hedger *hedger)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(&hedger{T: t, store: store.New(clientv3.NewCtxClient(t.Context()))}) })
}

// call hedges tries that each take as long as answer says, and returns how long that took.
func (h *hedger) call(answer func(try int64) (time.Duration, error)) (time.Duration, error) {
	h.tries.Store(0)
	start := time.Now()
	_, err := store.Hedge(h.Context(), h.store, func(ctx context.Context) (struct{}, error) {
		delay, err := answer(h.tries.Add(1))
		h.running.Add(1)
		defer h.running.Add(-1)
		if err := store.Sleep(ctx, time.Nanosecond); err != nil { // Let a cancelled try leave first.
			return struct{}{}, err
		}
		h.most.Store(max(h.most.Load(), h.running.Load()))
		return struct{}{}, errors.Join(store.Sleep(ctx, delay), err)
	})
	if n := h.running.Load(); n != 0 {
		h.Errorf("%d tries outlived the call", n)
	}
	return time.Since(start), err
}

const never = 24 * time.Hour

func TestHedgeAnswersSoonAfterAnOutageOfAnElectionsLength(t *testing.T) {
	for outage := time.Duration(0); outage <= 3*time.Second; outage += 50 * time.Millisecond {
		withHedger(t, func(h *hedger) {
			start := time.Now()
			took, err := h.call(func(int64) (time.Duration, error) {
				if time.Since(start) <= outage {
					return never, nil
				}
				return time.Millisecond, nil
			})
			OK(h, err)
			if took > outage+260*time.Millisecond || h.most.Load() > 4 {
				h.Errorf("an outage of %v cost %v, with %d tries at once", outage, took, h.most.Load())
			}
		})
	}
}

func TestHedgeStopsResendingToAnEtcdThatIsOnlySlow(t *testing.T) {
	withHedger(t, func(h *hedger) {
		slow := func(int64) (time.Duration, error) { return time.Second, nil }
		for range 10 {
			if took, err := h.call(slow); err != nil || took > time.Second+time.Millisecond {
				h.Fatalf("got %v after %v, want the first try's answer", err, took)
			}
		}
		if n := h.tries.Load(); n != 1 {
			h.Errorf("the last call still made %d tries", n)
		}

		// One quick answer restores the short delay.
		_, err := h.call(func(int64) (time.Duration, error) { return time.Millisecond, nil })
		OK(h, err)
		if delay := h.store.ResendDelay(); delay > 100*time.Millisecond {
			h.Errorf("the delay is still %v", delay)
		}
	})
}

func TestHedgeRetriesOnlyTransientErrors(t *testing.T) {
	withHedger(t, func(h *hedger) {
		_, err := h.call(func(try int64) (time.Duration, error) {
			if try < 3 {
				return 0, rpctypes.ErrNoLeader
			}
			return 0, rpctypes.ErrPermissionDenied
		})
		Is(h, err, rpctypes.ErrPermissionDenied)
		if n := h.tries.Load(); n != 3 {
			h.Errorf("made %d tries, want 3", n)
		}
	})
}

func TestBurstThatEtcdAnswersInOrderIsNotResent(t *testing.T) {
	withHedger(t, func(h *hedger) {
		const calls = 1000
		var burst sync.WaitGroup
		for range calls {
			burst.Go(func() {
				_, _ = store.Hedge(h.Context(), h.store, func(ctx context.Context) (struct{}, error) {
					return struct{}{}, store.Sleep(ctx, time.Duration(h.tries.Add(1))*time.Millisecond)
				})
			})
		}
		burst.Wait()
		if n := h.tries.Load(); n != calls {
			h.Errorf("%d calls made %d tries", calls, n)
		}
	})
}

func TestSlowRangeIsNotResentToTheSameEndpoint(t *testing.T) {
	withHedger(t, func(h *hedger) {
		_, err := store.HedgeGet(h.Context(), h.store, clientv3.OpGet("/", clientv3.WithPrefix()), func(ctx context.Context) (*clientv3.GetResponse, error) {
			h.tries.Add(1)
			return nil, store.Sleep(ctx, 900*time.Millisecond)
		})
		OK(h, err)
		if n := h.tries.Load(); n != 1 {
			h.Errorf("made %d tries", n)
		}
	})
}

// burst makes many calls at once. Each try takes as long as answer says, given its number within
// its call. burst returns how long the slowest call took.
func (h *hedger) burst(calls int, answer func(try int64) time.Duration) time.Duration {
	start := time.Now()
	var running sync.WaitGroup
	for range calls {
		running.Go(func() {
			var tries atomic.Int64
			_, _ = store.Hedge(h.Context(), h.store, func(ctx context.Context) (struct{}, error) {
				h.tries.Add(1)
				return struct{}{}, store.Sleep(ctx, answer(tries.Add(1)))
			})
		})
	}
	running.Wait()
	return time.Since(start)
}

func TestBurstOnAnEtcdThatTurnsSlowIsResentWithinABudget(t *testing.T) {
	withHedger(t, func(h *hedger) {
		const calls = 5000
		h.burst(calls, func(int64) time.Duration { return time.Second })
		if n := h.tries.Load(); n > calls*6/5 {
			h.Errorf("%d calls made %d tries", calls, n)
		}
	})
}

func TestBudgetDoesNotHoldBackResendsThatHelp(t *testing.T) {
	withHedger(t, func(h *hedger) {
		if took := h.burst(5000, stuckOnce); took > 250*time.Millisecond {
			h.Errorf("the slowest call took %v", took)
		}
	})
}

func TestSpentBudgetStillLetsAStuckCallResend(t *testing.T) {
	withHedger(t, func(h *hedger) {
		// Quick calls overtake the slow ones, which makes those look stuck.
		var slow sync.WaitGroup
		slow.Go(func() { h.burst(500, func(int64) time.Duration { return 200 * time.Millisecond }) })
		quick := func() { h.burst(1, func(int64) time.Duration { return time.Millisecond }) }
		time.Sleep(10 * time.Millisecond)
		quick()
		slow.Wait()
		if n := h.tries.Load(); n < 560 || n > 600 {
			h.Errorf("500 slow calls made %d tries", n)
		}

		quick()
		if took := h.burst(1, stuckOnce); took > 100*time.Millisecond {
			h.Errorf("the stuck call took %v", took)
		}
	})
}

func stuckOnce(try int64) time.Duration {
	if try == 1 {
		return never
	}
	return time.Millisecond
}
