package tso

import (
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

const (
	// burst is how much unused time the limiter can save up. It compensates for timers that fire
	// late.
	burst = 10 * time.Millisecond
	// overdraft is how far small requests may run ahead of the limit.
	overdraft = 10 * time.Millisecond
	// smallCount is the largest request that counts as small. It is larger than the batches that
	// clients form from single calls.
	smallCount = tso.MaxCount / 16
)

// A rateLimiter lets requests use up timestamps no faster than time passes. When the counter
// overflows, timestamps move into the next millisecond early, and that costs one millisecond of
// real time. So requests push timestamps at most burst plus overdraft further ahead of the clock.
// Being ahead for another reason, such as a crash or an advance, costs nothing.
//
// It reads no clock and takes no lock.
type rateLimiter struct {
	spentUntil time.Time // real time is spent up to this moment
}

// admit spends one millisecond on a request, or returns how long the request must wait. Only small
// requests may skip the queue. Large ones use a whole millisecond each, so without that every small
// request would wait behind all of them.
func (l *rateLimiter) admit(now time.Time, count uint32, hasTurn bool) (delay time.Duration, ok bool) {
	debt := max(l.spentUntil.Sub(now), -burst) + time.Millisecond
	if ok = (hasTurn && debt <= 0) || (count <= smallCount && debt <= overdraft); !ok {
		return debt, false
	}
	l.spentUntil = now.Add(debt)
	return 0, true
}
