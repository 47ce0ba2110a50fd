package tso

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

// withAllocate starts a real term, and gives use a function that allocates one timestamp as the
// server does.
func withAllocate(tb testing.TB, use func(allocate func())) {
	tb.Helper()
	etcd := claimtest.Start(tb, claimtest.Config{Private: true}).Client()
	// Pulses allocate memory, so use a long term to keep them out of the measurement.
	if _, err := etcd.Put(tb.Context(), "/primary", `{"v":1,"state":"released","term_ms":100}`); err != nil {
		tb.Fatal(err)
	}
	candidate, err := election.New(etcd, "/primary", election.Config{Name: "a", Term: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		tb.Fatal(err)
	}
	if err := candidate.Run(tb.Context(), func(ctx context.Context, term *election.Term) (failed error) {
		s, o := new(service), newOracle(time.Now, term.Check, neverStalled)
		o.raise(tso.At(time.Now().Add(time.Hour)))
		s.oracle.Store(o)
		use(func() {
			if _, err := s.allocate(ctx, 0, 1); err != nil {
				failed = err
			}
		})
		return failed
	}); err != nil {
		tb.Fatal(err)
	}
}

func TestAllocateDoesNotUseTheHeap(t *testing.T) {
	withAllocate(t, func(allocate func()) {
		if n := testing.AllocsPerRun(100_000, allocate); n != 0 {
			t.Errorf("%v allocations per timestamp", n)
		}
	})
}

func BenchmarkAllocate(b *testing.B) {
	withAllocate(b, func(allocate func()) {
		for b.Loop() {
			allocate()
		}
	})
}
