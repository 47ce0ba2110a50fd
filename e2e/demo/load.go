package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
)

// measure watches the callers for a second, and then until each has been served again. It returns
// their rate and their slowest call.
func measure(ctx context.Context, callers *load.Load) (perSecond int, gap time.Duration) {
	before, start := callers.Calls(), time.Now()
	harness.Sleep(ctx, time.Second)
	gap = callers.Gap()
	return int(float64(callers.Calls()-before) / time.Since(start).Seconds()), gap
}

// Load calls a running service for d or until the scope's context ends. It prints a line a second,
// and checks every answer.
func Load(s *harness.Scope, endpoints []string, d time.Duration) {
	client := load.NewClient(s, tso.Config{Endpoints: endpoints})
	first, cancel := context.WithTimeout(s.Ctx, 5*time.Second)
	defer cancel()
	ts, err := client.Get(first)
	s.Must(err)
	fmt.Printf("timestamp %d is %v, counter %d\n", ts, ts.Time(), ts.Logical())

	defer s.Limit(d)()
	callers := load.Start(s, 4, client.Get)
	// measure fails once the context has ended, which is how this loop is meant to end.
	_ = harness.Try(func() {
		for {
			perSecond, gap := measure(s.Ctx, callers)
			fmt.Printf("%7d a second; the slowest call took %v\n", perSecond, gap.Round(100*time.Microsecond))
		}
	})
	seen := callers.Stop()
	fmt.Println(seen)
	s.Must(seen.Err())
}
