package bench

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/lab"
)

// A sample has one value from each round.
type sample []float64

func (s sample) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)]
}

func (s sample) median() float64 { return s.quantile(0.5) }

// spread is the interquartile range, as a share of the median.
func (s sample) spread() float64 { return (s.quantile(0.75) - s.quantile(0.25)) / s.median() }

// interleave runs each contender once per round, starting with another each time.
func interleave(rounds int, contenders ...func() error) error {
	for round := range rounds {
		for i := range contenders {
			if err := contenders[(i+round)%len(contenders)](); err != nil {
				return err
			}
		}
	}
	return nil
}

// timed returns a run that repeats op for d, and adds its mean time to s.
func timed(s *sample, d time.Duration, op func() error) func() error {
	return func() error {
		n, start := 0, time.Now()
		for ; time.Since(start) < d; n++ {
			if err := op(); err != nil {
				return err
			}
		}
		*s = append(*s, time.Since(start).Seconds()/float64(n))
		return nil
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// usage returns a process's CPU seconds so far, and its resident bytes.
func usage(ctx context.Context, metrics string) (cpu, bytes float64, err error) {
	cpu, err = lab.Metric(ctx, metrics, "process_cpu_seconds_total")
	bytes, bytesErr := lab.Metric(ctx, metrics, "process_resident_memory_bytes")
	return cpu, bytes, errors.Join(err, bytesErr)
}
