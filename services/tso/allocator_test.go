package tso

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/tenure/tenure/libs/api/tso"
)

var noon = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

func neverStalled() <-chan struct{} { return nil }

func TestAllocatorRisesWithinItsBoundWhateverTheClockDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			a      allocator
			clock  = noon
			issued tso.Timestamp
		)
		t.Repeat(map[string]func(*rapid.T){
			"clock steps": func(t *rapid.T) {
				clock = clock.Add(time.Duration(rapid.IntRange(-10_000, 10_000).Draw(t, "ms")) * time.Millisecond)
			},
			"save":     func(*rapid.T) { a.bound, _ = a.nextBound(tso.At(clock)) },
			"crash":    func(*rapid.T) { a.last = a.bound },
			"handover": func(*rapid.T) { a.bound = a.last },
			"take": func(t *rapid.T) {
				count, now := rapid.Uint32Range(1, tso.MaxCount).Draw(t, "count"), tso.At(clock)
				first, ok := a.take(now, count)
				last := first + tso.Timestamp(count) - 1
				switch _, due := a.nextBound(now); {
				case !ok && !due:
					t.Fatal("the caller waits for a save that is not due")
				case !ok:
				case first <= issued || first < now || last > a.bound || first.Physical() != last.Physical():
					t.Fatalf("got %d to %d after %d, at %d under bound %d", first, last, issued, now, a.bound)
				default:
					issued = last
				}
			},
		})
	})
}

func TestCounterOverflowAdvancesThePhysicalPart(t *testing.T) {
	now := tso.At(noon)
	a := allocator{bound: now + timestampsIn(boundLead)}
	for _, step := range []struct {
		count uint32
		want  tso.Timestamp
	}{{tso.MaxCount - 1, now}, {1, now + tso.MaxCount - 1}, {1, now + tso.MaxCount}, {tso.MaxCount, now + 2*tso.MaxCount}} {
		if got, _ := a.take(now, step.count); got != step.want {
			t.Fatalf("%d more start at %d, want %d", step.count, got, step.want)
		}
	}
}

func TestCrashesInARowDoNotRunAwayFromTheClock(t *testing.T) {
	var a allocator
	for clock := noon; clock.Before(noon.Add(time.Minute)); clock = clock.Add(100 * time.Millisecond) {
		a.last = a.bound
		if a.bound, _ = a.nextBound(tso.At(clock)); a.bound.Time().Sub(clock) > boundLead {
			t.Fatalf("the bound is %v ahead", a.bound.Time().Sub(clock))
		}
	}
}

func TestDeadlineIsCheckedAfterAllocating(t *testing.T) {
	// The process pauses past its term just before it takes a timestamp.
	var expired error
	o := newOracle(func() time.Time { expired = errors.New("expired"); return noon }, func() error { return expired }, neverStalled)
	o.raise(tso.At(noon) + timestampsIn(boundLead))
	if ts, err := o.allocate(t.Context(), 1); !errors.Is(err, errNotServing) {
		t.Fatalf("got %d, %v", ts, err)
	}
}

func TestCallerWaitsForTheBoundAndIsReleasedByClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOracle(time.Now, func() error { return nil }, neverStalled)
		results := make(chan error, 1)
		call := func() {
			go func() { _, err := o.allocate(t.Context(), 1); results <- err }()
			if synctest.Wait(); len(results) > 0 {
				t.Fatalf("served past the bound: %v", <-results)
			}
		}
		call()
		o.raise(tso.At(time.Now()))
		if err := <-results; err != nil {
			t.Fatal(err)
		}
		call()
		o.close()
		if err := <-results; !errors.Is(err, errNotServing) {
			t.Fatal(err)
		}
	})
}
