package bench

import (
	"runtime"
	"slices"
	"time"
)

// A sample has one value from each round.
type sample []float64

func (s *sample) add(value float64) { *s = append(*s, value) }

func (s sample) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)]
}

func (s sample) median() float64 { return s.quantile(0.5) }

// spread is the interquartile range, as a share of the median.
func (s sample) spread() float64 { return (s.quantile(0.75) - s.quantile(0.25)) / s.median() }

// interleave calls measure with each contender once per round. The contenders take turns to go first.
func interleave[Contender any](rounds int, measure func(Contender), contenders ...Contender) {
	for round := range rounds {
		for i := range contenders {
			measure(contenders[(i+round)%len(contenders)])
		}
	}
}

// meanSeconds repeats op for d, and returns the mean time that it took.
func meanSeconds(d time.Duration, op func()) float64 {
	n, start := 0, time.Now()
	for ; time.Since(start) < d; n++ {
		op()
	}
	return time.Since(start).Seconds() / float64(n)
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // It takes a second collection to empty each sync.Pool.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
