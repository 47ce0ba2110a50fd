package hold

import "time"

// DriftDivisor sets the margin for clock drift. A holder's deadline comes early by the TTL or term
// length divided by this, so that its deadline still comes first when another clock runs up to 5%
// faster.
const DriftDivisor = 20

// A Schedule says when a hold expires and when to renew it. It is the pure core of a [Hold]: a
// plain value with no clock, goroutine or I/O. All its times are on the holder's own clock, and
// count from just before the request that won the hold was sent.
type Schedule struct {
	length     time.Duration
	validFrom  time.Duration // the deadline is one length after this, less the margin
	newestSent time.Duration // when the newest acknowledged renewal was sent
	nextSend   time.Duration
	replyTimes [2]time.Duration // of the last two acknowledged renewals
}

// NewSchedule returns the schedule of a hold that has just been won for length.
func NewSchedule(length time.Duration) Schedule {
	s := Schedule{length: length}
	s.nextSend = s.interval()
	return s
}

// interval is the time between renewals while they are acknowledged.
func (s Schedule) interval() time.Duration { return s.length / 4 }

// resendDelay is how long a renewal may go unacknowledged before another is sent. It grows if
// two replies in a row were slow, because more requests would only make etcd slower.
func (s Schedule) resendDelay() time.Duration {
	return min(max(s.length/12, 2*min(s.replyTimes[0], s.replyTimes[1])), s.interval())
}

// Deadline returns when the hold expires, unless another renewal is acknowledged first.
func (s Schedule) Deadline() time.Duration { return s.validFrom + s.length - s.length/DriftDivisor }

// Expired reports whether the deadline has passed.
func (s Schedule) Expired(now time.Duration) bool { return now >= s.Deadline() }

// An Action is what a holder does next.
type Action struct {
	// Renew means: send a renewal now, and call [Schedule.Sent].
	Renew bool
	// Wait is how long to wait after that before deciding again, unless a reply comes first.
	Wait time.Duration
}

// Decide returns the next action. It is the zero Action once the hold has expired.
func (s Schedule) Decide(now time.Duration) Action {
	switch left := s.Deadline() - now; {
	case s.Expired(now):
		return Action{}
	case now >= s.nextSend:
		return Action{Renew: true, Wait: min(s.resendDelay(), left)}
	default:
		return Action{Wait: min(s.nextSend-now, left)}
	}
}

// Sent returns the schedule after a renewal has been sent.
func (s Schedule) Sent(now time.Duration) Schedule {
	// However slow etcd has been, try again shortly before the deadline.
	lastTry := max(s.Deadline()-s.length/12, now+s.length/12)
	s.nextSend = min(now+s.resendDelay(), lastTry)
	return s
}

// Superseded reports whether a renewal that was sent later than sent has been acknowledged.
func (s Schedule) Superseded(sent time.Duration) bool { return sent < s.newestSent }

// Acknowledged returns the schedule after a renewal has succeeded. The arguments are when the
// renewal was sent, the duration that etcd granted (counted from the send time), and when the reply
// arrived. A reply that comes after the deadline does not revive the hold.
func (s Schedule) Acknowledged(sent, granted, now time.Duration) Schedule {
	if s.Superseded(sent) || s.Expired(now) {
		return s
	}
	// Count from the send time: a slow reply must not lengthen the hold. If etcd granted less than
	// the hold's length, treat the renewal as a full-length one that was sent earlier by the
	// difference.
	from := sent - max(s.length-granted, 0)
	s.validFrom, s.newestSent = max(s.validFrom, from), sent
	s.replyTimes = [2]time.Duration{s.replyTimes[1], now - sent}
	s.nextSend = max(from+s.interval(), sent+s.resendDelay())
	return s
}
