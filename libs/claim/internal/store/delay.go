package store

import (
	"sync"
	"time"
)

const (
	// minResendDelay is how long a request goes unanswered before it is sent again,
	// while etcd answers quickly.
	minResendDelay = 80 * time.Millisecond
	// maxResendDelay is the limit to which that delay grows during a long outage.
	maxResendDelay = 3 * time.Second
	// writeTimeMemory is how long slow writes lengthen the delay of the next write.
	writeTimeMemory = 5 * time.Second
)

// A schedule says how long a call waits before it sends another copy of its request. copies is how
// many are unanswered, and elapsed is how long the call had run when it sent the newest.
type schedule func(copies int, elapsed time.Duration) time.Duration

// smallRequestDelay is the schedule for everything but range reads. It stays short for as long as
// an etcd election takes, because a write that was forwarded to the former leader is lost, and only
// a copy sent after the election is answered.
func (s *Store) smallRequestDelay(_ int, elapsed time.Duration) time.Duration {
	return max(s.ResendDelay(), min(elapsed/3, 2*minResendDelay), min(elapsed/12, maxResendDelay))
}

// rangeDelay is the schedule for range reads. It quickly sends one copy for each endpoint, and then
// slows down: by then the read is more likely to be large than lost.
func (s *Store) rangeDelay(copies int, elapsed time.Duration) time.Duration {
	delay := max(s.ResendDelay(), 2*time.Duration(s.state.rangeTime.Load()))
	if s.Client.ActiveConnection() != nil && copies < min(len(s.Client.Endpoints()), maxTries) {
		return delay
	}
	return max(delay, time.Second, min(elapsed, 2*maxResendDelay))
}

// ResendDelay is how long to wait for an answer before suspecting the member. It grows
// when all answers are slow, because more requests would only make those slower.
func (s *Store) ResendDelay() time.Duration { return max(minResendDelay, 3*s.state.replyTime.get()) }

// writeResendDelay is ResendDelay for a write. A slow disk leaves reads and renewals quick, and
// those must not hide that writes are slow.
func (s *Store) writeResendDelay() time.Duration {
	if w := &s.state.writeTime; w.age() < writeTimeMemory {
		return max(s.ResendDelay(), 3*w.get())
	}
	return s.ResendDelay()
}

// replyTime estimates how long etcd takes to answer. It rises slowly and falls at once,
// so that one reply which waited out an election does not count for much.
type replyTime struct {
	mu       sync.Mutex
	estimate time.Duration
	updated  time.Time
}

func (r *replyTime) add(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.estimate, r.updated = min(took, r.estimate+(min(took, time.Second)-r.estimate)/16), time.Now()
}

func (r *replyTime) get() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.estimate
}

func (r *replyTime) age() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.updated)
}
