package explore

import "time"

// A Clock orders a model's events. Its readings are a nanosecond apart, so no wait or hold ends by itself.
// A model ends a wait by moving the time at which it began into the past, by whole milliseconds.
//
// The cores add only whole milliseconds to a reading. So the nanoseconds of any time that they compute
// still tell which event it counts from, and the milliseconds tell how long after that event it is.
type Clock struct{ readings time.Duration }

var firstReading = time.Unix(1e9, 0)

// Now returns a time that is later than all earlier readings.
func (c *Clock) Now() time.Time {
	c.readings++
	return firstReading.Add(c.readings)
}

func event(t time.Time) int { return t.Nanosecond() % int(time.Millisecond) }

// Offset returns how long after its event t is. It is negative if t was moved into the past.
func Offset(t time.Time) time.Duration { return t.Sub(firstReading) - time.Duration(event(t)) }

// Precedes reports whether a counts from an event that is no later than b's.
func Precedes(a, b time.Time) bool { return event(a) <= event(b) }

// Stretch returns what the fastest clock measures while the slowest measures d. The 5% is the documented
// assumption. It must not come from the code that is being checked.
func Stretch(d time.Duration) time.Duration { return d * 105 / 100 }

// Outlasts reports whether a deadline has surely passed once another clock has measured wait from began.
func Outlasts(began time.Time, wait time.Duration, deadline time.Time) bool {
	return Precedes(deadline, began) && wait >= Stretch(Offset(deadline))
}
