package hold

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const (
	length = 2 * time.Second
	usable = 1900 * time.Millisecond
)

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestDeadlineCountsFromBeforeTheRenewalWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(nil, time.Now(), length)
		var calls atomic.Int32
		var sent time.Time
		h.Keep(func(ctx context.Context) error {
			if calls.Add(1) > 1 {
				return hang(ctx)
			}
			sent = time.Now()
			time.Sleep(time.Second)
			return nil
		})
		if got := time.Since(sent); got != usable || !errors.Is(h.Check(), ErrExpired) {
			t.Fatalf("ended %v after the send with %v, want expiry after %v", got, h.Check(), usable)
		}
	})
}

func TestCheckNeedsNoTimerToHaveRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		child := New(nil, time.Now(), length).Child()
		time.Sleep(usable - 1)
		if err := child.Check(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Nanosecond)
		if err := child.Check(); !errors.Is(err, ErrExpired) {
			t.Fatalf("got %v at the deadline", err)
		}
	})
}

func TestStuckRenewalsAreNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(nil, time.Now(), length)
		time.AfterFunc(10*length, func() { h.End(ErrReleased) })
		var calls atomic.Int32
		h.Keep(func(ctx context.Context) error {
			if calls.Add(1)%4 != 0 {
				return hang(ctx)
			}
			return nil
		})
		if err := h.Check(); !errors.Is(err, ErrReleased) {
			t.Fatal(err)
		}
	})
}

func TestOutageOfSixtyPercentIsSurvivedWheneverItStarts(t *testing.T) {
	for from := time.Duration(0); from < length; from += 10 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			h := New(nil, start, length)
			time.AfterFunc(3*length, func() { h.End(ErrReleased) })
			h.Keep(func(ctx context.Context) error {
				if at := time.Since(start); at >= from && at <= from+length*6/10 {
					return hang(ctx)
				}
				return nil
			})
			if err := h.Check(); !errors.Is(err, ErrReleased) {
				t.Fatalf("outage from %v: %v", from, err)
			}
		})
	}
}

func TestExpiryCarriesTheLastFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := errors.New("no space")
		h := New(nil, time.Now(), length)
		h.Keep(func(context.Context) error { return full })
		if err := h.Check(); !errors.Is(err, ErrExpired) || !errors.Is(err, full) {
			t.Fatalf("got %v", err)
		}
	})
}
