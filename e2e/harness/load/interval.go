package load

import (
	"slices"
	"time"
)

// An Interval is a stretch of time.
type Interval struct{ From, To time.Time }

// Length returns how long it lasts.
func (i Interval) Length() time.Duration { return i.To.Sub(i.From) }

// Overlaps reports whether the two have a moment in common.
func (i Interval) Overlaps(other Interval) bool {
	return !i.From.After(other.To) && !other.From.After(i.To)
}

// Common returns the time that the two have in common. Its length is 0 if they have none.
func (i Interval) Common(other Interval) Interval {
	from := slices.MaxFunc([]time.Time{i.From, other.From}, time.Time.Compare)
	return Interval{from, from.Add(max(0, min(i.To.Sub(from), other.To.Sub(from))))}
}
