package tso

import (
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

// span returns the number of timestamps in d.
func span(d time.Duration) tso.Timestamp {
	return tso.Timestamp(d.Milliseconds()) << tso.LogicalBits
}

const (
	// window is how far the bound is kept ahead of the clock. A crash skips what
	// is left of it.
	window = 3 * time.Second
	// headroom is how far it is kept ahead of timestamps that outrun the clock.
	// It is no longer than the shortest term, or crashes in a row would push
	// timestamps ever further ahead.
	headroom = 100 * time.Millisecond
)

// An allocator is the arithmetic of one term. It has no clock and no lock.
type allocator struct {
	last  tso.Timestamp // everything up to here is used
	bound tso.Timestamp // saved in etcd; nothing above it may be issued
}

// take returns the first of count timestamps, or false if the bound is too low.
// They lie within one millisecond, which PD's clients assume.
func (a *allocator) take(now tso.Timestamp, count uint32) (tso.Timestamp, bool) {
	first := max(a.last+1, now)
	if first.Logical()+int64(count) > tso.MaxCount {
		first += tso.MaxCount - first%tso.MaxCount
	}
	last := first + tso.Timestamp(count) - 1
	if last > a.bound {
		return 0, false
	}
	a.last = last
	return first, true
}

// overflows reports whether taking count timestamps would begin a millisecond
// that the clock has not reached.
func (a *allocator) overflows(now tso.Timestamp, count uint32) bool {
	return a.last >= now && a.last.Logical()+int64(count) >= tso.MaxCount
}

// nextBound returns the bound to save, and whether it is time to.
func (a *allocator) nextBound(now tso.Timestamp) (tso.Timestamp, bool) {
	due := a.bound < max(now+span(window*2/3), a.last+span(headroom/2))
	return max(a.bound, now+span(window), a.last+span(headroom)), due
}
