package soak

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/harness"
)

// A gauge is a measure of resource use that must not grow over time.
type gauge struct {
	name string
	// A gauge may grow by a quarter plus slack. The slack covers the noise in small values.
	slack   float64
	read    func(context.Context) (float64, error)
	samples []float64
}

// sampleQuickly does not wait for a process that is frozen.
func (g *gauge) sampleQuickly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	g.sample(ctx)
}

func (g *gauge) sample(ctx context.Context) {
	value, err := g.read(ctx)
	if err != nil {
		value = math.Inf(1) // Only the lowest samples count, so this matters only if every read fails.
	}
	g.samples = append(g.samples, value)
}

// minimums returns the lowest value in the second fifth of the run, which is after the warm-up, and
// the lowest in the last fifth. Load and faults raise a gauge briefly; only a leak raises its minimum.
func (g *gauge) minimums() (early, late float64) {
	n := len(g.samples)
	if n < 5 {
		return 0, 0
	}
	return slices.Min(g.samples[n/5 : n*2/5]), slices.Min(g.samples[n*4/5:])
}

func (g *gauge) check() error {
	if len(g.samples) < 5 {
		return fmt.Errorf("%s was read only %d times", g.name, len(g.samples))
	}
	if early, late := g.minimums(); math.IsInf(late, 1) {
		return fmt.Errorf("%s could not be read in the last fifth of the run", g.name)
	} else if late > early*1.25+g.slack {
		return fmt.Errorf("%s grew from %.1f to %.1f", g.name, early, late)
	}
	return nil
}

const mebibyte = 1 << 20

func processGauges(p *harness.Process, duration time.Duration) []*gauge {
	// Allow more goroutine growth in a short run. A process has more goroutines while it is the
	// primary, and one term can then last for the whole fifth of the run in which minimums looks for
	// a minimum.
	goroutines := 5.0
	if duration < 15*time.Minute {
		goroutines = 50
	}
	address := p.HTTPAddress()
	return []*gauge{
		{name: p.Name + ": goroutines", slack: goroutines, read: func(ctx context.Context) (float64, error) {
			return harness.Metric(ctx, address, "go_goroutines")
		}},
		{name: p.Name + ": live heap, MiB", slack: 4, read: func(ctx context.Context) (float64, error) {
			// Go collects at twice the live heap. The heap in use would count garbage too, and in a
			// process that allocates little, that keeps rising for longer than a short run lasts.
			goal, err := harness.Metric(ctx, address, "go_memstats_next_gc_bytes")
			return goal / 2 / mebibyte, err
		}},
	}
}

func etcdGauges(b *harness.Testbed) []*gauge {
	return []*gauge{
		{name: "etcd: leases", slack: 5, read: func(ctx context.Context) (float64, error) {
			resp, err := b.Client.Leases(ctx)
			if err != nil {
				return 0, err
			}
			return float64(len(resp.Leases)), nil
		}},
		{name: "etcd: database in use, MiB", slack: 2, read: func(ctx context.Context) (float64, error) {
			status, err := b.Client.Status(ctx, b.Endpoints[0])
			if err != nil {
				return 0, err
			}
			return float64(status.DbSizeInUse) / mebibyte, nil
		}},
	}
}
