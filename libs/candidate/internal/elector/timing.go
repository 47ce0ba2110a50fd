package elector

import "time"

// Timing derives every interval, timeout and safety margin from the Lease duration.
type Timing struct {
	LeaseDuration time.Duration
}

// termLength is how long a term lasts after a successful write was sent. A successor waits for
// the whole Lease duration. The last third allows for clock drift, and lets the work stop.
func (t Timing) termLength() time.Duration { return t.LeaseDuration * 2 / 3 }

// RenewInterval is the time from sending a successful write to sending the next renewal.
func (t Timing) RenewInterval() time.Duration { return t.LeaseDuration / 5 }

// renewTimeout is short enough that a renewal that hangs leaves time for another.
func (t Timing) renewTimeout() time.Duration { return t.RenewInterval() * 3 / 2 }

// ReadTimeout limits a standby's read of the Lease.
func (t Timing) ReadTimeout() time.Duration { return t.LeaseDuration }

// CleanupTimeout limits a request that is completed even during a shutdown.
func (t Timing) CleanupTimeout() time.Duration { return min(t.LeaseDuration, 5*time.Second) }

func (t Timing) acceptTimeout() time.Duration { return min(2*t.RenewInterval(), t.CleanupTimeout()) }

// NextRetryDelay returns the delay after a failed request. last is the previous delay, or zero
// after a success.
func (t Timing) NextRetryDelay(last time.Duration) time.Duration {
	return min(max(2*last, 10*time.Millisecond), t.RenewInterval(), time.Second)
}

// Jittered lengthens a delay by up to a fifth. random is from 0 to 1.
func Jittered(delay time.Duration, random float64) time.Duration {
	return delay + time.Duration(random*float64(delay/5))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
