package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/libs/api/tso"
)

type rate struct {
	calls int64 // a second
	gap   time.Duration
}

// measure watches the callers for a second, or until they are served again.
func measure(ctx context.Context, callers *load.Load) (rate, error) {
	before, start := callers.Calls(), time.Now()
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	gap, err := callers.Gap(ctx)
	return rate{int64(float64(callers.Calls()-before) / time.Since(start).Seconds()), gap}, err
}

// Load calls a running service for d or until ctx ends, prints a line a second,
// and checks every answer.
func Load(ctx context.Context, endpoints []string, d time.Duration) error {
	client, err := tso.New(tso.Config{Endpoints: endpoints})
	if err != nil {
		return err
	}
	defer client.Close()
	first, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	ts, err := client.Get(first)
	if err != nil {
		return err
	}
	fmt.Printf("timestamp %d is %v, counter %d\n", ts, ts.Time(), ts.Logical())

	ctx, cancel = context.WithTimeout(ctx, d)
	defer cancel()
	callers := load.Start(ctx, 4, client.Get)
	for r, err := measure(ctx, callers); err == nil; r, err = measure(ctx, callers) {
		fmt.Printf("%7d a second; the slowest call took %v\n", r.calls, r.gap.Round(100*time.Microsecond))
	}
	report := callers.Stop()
	fmt.Println(report)
	return report.Err()
}
