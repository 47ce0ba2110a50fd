package chaos

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/lab"
)

// A gauge is something that must not grow with time.
type gauge struct {
	name string
	// slack is what it may grow by beside a quarter, which covers the noise of a small value.
	slack   float64
	read    func(context.Context) (float64, error)
	samples []float64
}

func (g *gauge) sample(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	value, err := g.read(ctx)
	if err != nil {
		value = math.Inf(1) // It is never the floor, unless no read succeeds.
	}
	g.samples = append(g.samples, value)
}

// levels returns the lowest values in the second fifth of the run, once it is warm, and in the
// last. Load and faults raise a gauge for a while, and only a leak raises its floor.
func (g *gauge) levels() (early, late float64) {
	floor := func(fifth int) float64 {
		return slices.Min(g.samples[len(g.samples)*fifth/5 : len(g.samples)*(fifth+1)/5])
	}
	if len(g.samples) < 5 {
		return 0, 0
	}
	return floor(1), floor(4)
}

func (g *gauge) check() error {
	if len(g.samples) < 5 {
		return fmt.Errorf("%s was read only %d times", g.name, len(g.samples))
	}
	if early, late := g.levels(); math.IsInf(late, 1) {
		return fmt.Errorf("%s could not be read in the last fifth of the run", g.name)
	} else if late > early*1.25+g.slack {
		return fmt.Errorf("%s grew from %.1f to %.1f", g.name, early, late)
	}
	return nil
}

const mebibyte = 1 << 20

func processGauges(p *lab.Process, duration time.Duration) []*gauge {
	// A primary has more goroutines, and in a short run may be one for a whole fifth.
	goroutines := 5.0
	if duration < 15*time.Minute {
		goroutines = 50
	}
	return []*gauge{
		{name: p.Name + ": goroutines", slack: goroutines, read: func(ctx context.Context) (float64, error) { return p.Metric(ctx, "go_goroutines") }},
		{name: p.Name + ": heap in use, MiB", slack: 4, read: func(ctx context.Context) (float64, error) {
			size, err := p.Metric(ctx, "go_memstats_heap_inuse_bytes")
			return size / mebibyte, err
		}},
	}
}

func etcdGauges(l *lab.Lab) []*gauge {
	return []*gauge{
		{name: "etcd: leases", slack: 5, read: func(ctx context.Context) (float64, error) {
			resp, err := l.Client.Leases(ctx)
			if err != nil {
				return 0, err
			}
			return float64(len(resp.Leases)), nil
		}},
		{name: "etcd: database in use, MiB", slack: 2, read: func(ctx context.Context) (float64, error) {
			status, err := l.Client.Status(ctx, l.Endpoints[0])
			if err != nil {
				return 0, err
			}
			return float64(status.DbSizeInUse) / mebibyte, nil
		}},
	}
}
