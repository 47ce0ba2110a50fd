package store

import (
	"sync/atomic"
	"time"
)

const (
	// maxResending is how many calls of one client may be resending at once.
	maxResending = 64
	// wastedResendPenalty is how long a call still counts towards maxResending if it sent a second
	// copy and then got the answer to its first.
	wastedResendPenalty = 2 * time.Second
)

// A resendBudget keeps one client's resends from adding to etcd's load just when etcd is slow.
//
// An unanswered request is worth sending again if a later one has been answered, because it is then
// probably stuck on a silent member. Up to maxResending calls may do that at once. Apart from those,
// the client sends one copy per interval. If that copy is answered, it shows the others to be stuck.
type resendBudget struct {
	calls chan struct{} // has an element for each call that counts towards maxResending

	// These count from epoch, on the monotonic clock.
	epoch          time.Time
	newestAnswered atomic.Int64 // when the newest request that has been answered was sent
	nextFreeCopy   atomic.Int64
}

func newResendBudget() *resendBudget {
	return &resendBudget{calls: make(chan struct{}, maxResending), epoch: time.Now()}
}

func (b *resendBudget) recordAnswer(sent time.Time) {
	raise(&b.newestAnswered, int64(sent.Sub(b.epoch)))
}

// overtaken reports whether a request that was sent after the given time has been answered.
func (b *resendBudget) overtaken(sent time.Time) bool {
	return b.newestAnswered.Load() > int64(sent.Sub(b.epoch))
}

// takeFreeCopy reports whether the caller may send this interval's one copy.
func (b *resendBudget) takeFreeCopy(interval time.Duration) bool {
	now, next := time.Since(b.epoch), b.nextFreeCopy.Load()
	return int64(now) >= next && b.nextFreeCopy.CompareAndSwap(next, int64(now+interval))
}

// endCall is called for a call that was admitted through b.calls.
func (b *resendBudget) endCall(wasted bool) {
	if wasted {
		time.AfterFunc(wastedResendPenalty, func() { <-b.calls })
	} else {
		<-b.calls
	}
}

// raise sets n to at least value.
func raise(n *atomic.Int64, value int64) {
	for old := n.Load(); value > old && !n.CompareAndSwap(old, value); {
		old = n.Load()
	}
}
