package tso

import (
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

// timestampsIn returns the number of timestamps in d.
func timestampsIn(d time.Duration) tso.Timestamp {
	return tso.Timestamp(d.Milliseconds()) << tso.LogicalBits
}

const (
	// boundLead is how far the bound is kept ahead of the clock. After a crash, the next primary
	// starts at the bound, so it skips up to this much.
	boundLead = 3 * time.Second
	// headroom is how far the bound is kept ahead of the last timestamp issued, which matters when
	// timestamps are ahead of the clock. It must not exceed the shortest allowed term length, or
	// repeated crashes would push timestamps further and further ahead.
	headroom = 100 * time.Millisecond
)

// An allocator computes the timestamps of one term. It reads no clock and takes no lock.
type allocator struct {
	last  tso.Timestamp // everything up to here is used
	bound tso.Timestamp // saved in etcd; nothing above it may be issued
}

// take returns the first of count timestamps, or false if the bound is too low. The timestamps all
// lie within one millisecond, which PD's clients assume.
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

// overflows reports whether taking count timestamps would overflow the counter into a millisecond
// that the clock has not reached yet.
func (a *allocator) overflows(now tso.Timestamp, count uint32) bool {
	return a.last >= now && a.last.Logical()+int64(count) >= tso.MaxCount
}

// nextBound returns the next bound to save, and whether a save is due.
func (a *allocator) nextBound(now tso.Timestamp) (tso.Timestamp, bool) {
	due := a.bound < max(now+timestampsIn(boundLead*2/3), a.last+timestampsIn(headroom/2))
	return max(a.bound, now+timestampsIn(boundLead), a.last+timestampsIn(headroom)), due
}
