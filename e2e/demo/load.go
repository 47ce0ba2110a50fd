package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/demo/report"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
)

// measure watches the callers for a second, and then until each has been served again. It returns
// their rate and their slowest call.
func measure(ctx context.Context, callers *load.Load) (perSecond int64, gap time.Duration) {
	before, start := callers.Calls(), time.Now()
	harness.Sleep(ctx, time.Second)
	gap = callers.Gap()
	return int64(float64(callers.Calls()-before) / time.Since(start).Seconds()), gap
}

// plotLoad starts n callers on each of two clients, and samples them into rate until the scope closes.
func plotLoad(s *harness.Scope, service *harness.Service, n int, rate *report.Rate) *load.Load {
	callers := load.Against(s, service.Endpoints(), n, 0)
	s.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); s.Ctx.Err() == nil; <-tick {
			rate.Samples = append(rate.Samples, report.Sample{At: time.Now(), Count: callers.Calls()})
		}
	})
	return callers
}

// checkAnswers stops the callers, fails if a call failed or got a wrong answer, and returns a summary.
func checkAnswers(s *harness.Scope, callers *load.Load) string {
	seen := callers.Stop()
	s.Must(seen.Err())
	return seen.String()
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
