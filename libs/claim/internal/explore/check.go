package explore

import (
	"os"
	"runtime/debug"
	"testing"
	"time"
)

// maxStates keeps a search within about 6 GB.
const maxStates = 10_000_000

// Check searches from start, and fails the test unless that passes. The bound is small faults, or large if
// EXPLORE is "large", as "make explore" sets it. A negative bound skips the test.
func Check[W World[W]](t *testing.T, start W, small, large int) {
	t.Helper()
	bound := Bound{Faults: small, MaxStates: maxStates}
	if os.Getenv("EXPLORE") == "large" {
		bound.Faults = large
	}
	if bound.Faults < 0 {
		t.Skip("not searched at this size")
	}
	// Nearly every state is garbage at once, so the default setting would mostly run the collector.
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4 << 30))
	began := time.Now()
	count, err := Search(start, bound)
	t.Logf("up to %d faults: %d states and %d steps in %v", bound.Faults, count.States, count.Steps, time.Since(began).Round(100*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
}

// Run always takes the first step that is not a fault, until there is none, and returns the state then. It
// gives a search a later start. It stops early at a violation, which a search from there reports.
func Run[W World[W]](w W) W {
	for range 10_000 {
		from, moved := w, false
		from.Next(&Steps[W]{func(fault bool, change func(W)) {
			if fault || moved {
				return
			}
			if next := apply(from, Story{}, change); !next.story().fault {
				w, moved = next, true
			}
		}})
		if !moved || w.story().violation != "" {
			break
		}
	}
	return w
}
