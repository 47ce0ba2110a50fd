package tso

import (
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

const (
	// burst is how much unused allowance the limiter can save up. It compensates for timers that
	// fire late.
	burst = 10 * time.Millisecond
	// overdraft is how far small requests may run ahead of the limit.
	overdraft = 10 * time.Millisecond
	// smallCount is the largest request that counts as small. It is larger than the batches that
	// clients form from single calls.
	smallCount = tso.MaxCount / 16
)

// A rateLimiter keeps heavy load from pushing timestamps ahead of the clock. When a timestamp's
// logical counter overflows, its physical part moves to the next millisecond early. The limiter
// allows one such overflow per millisecond of real time. So requests push timestamps at most burst
// plus overdraft further ahead of the clock. Timestamps that are ahead for another reason, such as
// a crash or an Advance call, do not count against the limit.
//
// It reads no clock and takes no lock.
type rateLimiter struct {
	spentUntil time.Time // the overflows so far have used the allowance up to this time
}

// admit charges one millisecond for a request that overflows the counter, or returns how long the
// request must wait. hasTurn means that the request is first in the queue. Small requests may skip
// the queue. Otherwise each would wait behind all the queued large ones, which take a whole
// millisecond each.
func (l *rateLimiter) admit(now time.Time, count uint32, hasTurn bool) (delay time.Duration, ok bool) {
	debt := max(l.spentUntil.Sub(now), -burst) + time.Millisecond
	if ok = (hasTurn && debt <= 0) || (count <= smallCount && debt <= overdraft); !ok {
		return debt, false
	}
	l.spentUntil = now.Add(debt)
	return 0, true
}
