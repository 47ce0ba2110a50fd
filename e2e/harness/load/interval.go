package load

import "time"

// An Interval is a stretch of time.
type Interval struct{ From, To time.Time }

// Length returns how long it lasts.
func (i Interval) Length() time.Duration { return i.To.Sub(i.From) }

// Overlaps reports whether the two have a moment in common.
func (i Interval) Overlaps(other Interval) bool {
	return !i.From.After(other.To) && !other.From.After(i.To)
}

// Shared returns how much time the two have in common.
func (i Interval) Shared(other Interval) time.Duration {
	return max(0, min(i.Length(), other.Length(), i.To.Sub(other.From), other.To.Sub(i.From)))
}
