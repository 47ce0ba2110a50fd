package claim

import "time"

// A turn is what one waiter knows of a key's queue, and decides what the waiter does next. It is
// the pure core of [Holder.Acquire]: it has no clock and makes no request.
//
// The queue is a set of keys, the places, ordered by their create revisions. A waiter that wins
// keeps its place until it releases the claim, and each waiter watches the place before its own. So
// a release wakes one waiter. The queue only decides who tries: the claim's key decides who wins.
type turn struct {
	lookInterval time.Duration // how often to read, in case the watch or a waiter ahead is stuck
	grace        time.Duration // how long the head of the queue may leave the key free

	asOf  int64 // the store's revision at the last reply
	own   int64 // the create revision of the waiter's place; zero while it has none
	held  bool  // the claim's key exists
	first bool  // no place is ahead, or only one that has been served
	ahead place // the place just ahead; zero if there is none, or if it is unknown

	deleted  bool // the watch has seen a deletion since the last request was sent
	unsure   bool // the watch may have missed one
	nextLook time.Time

	idleHead  place     // the head of the queue, if the key was free at the last timed look
	idleSince time.Time // when a look first found the key free with that head
	overdue   bool      // another look has found the same, after the grace period
}

// A place is one key of the queue.
type place struct {
	key     string
	created int64
	served  bool // its waiter has won the key, so every place that was ahead of it is gone
}

// newTurn fits one look interval and one grace period into ttl. The grace period is the longer, so
// that a head whose watch is silent finds the key free before it is passed over.
func newTurn(ttl time.Duration) turn {
	ttl = min(ttl, 5*time.Second)
	return turn{lookInterval: ttl * 7 / 20, grace: ttl * 9 / 20}
}

type step int

const (
	stepJoin       step = iota // take the key if it is free and nobody waits; otherwise add a place
	stepTake                   // take the key if it is free and nobody is ahead
	stepLook                   // read the key, the waiter's place and the place ahead
	stepLookAtHead             // the same, and if the key is free, the head of the queue
	stepPassOver               // delete idleHead, if the key is still free
	stepWait                   // for the watch, or until nextLook
)

func (t *turn) decide(now time.Time) step {
	switch {
	case t.own == 0:
		return stepJoin
	case t.deleted, t.mayTake():
		return stepTake
	case t.overdue:
		return stepPassOver
	case !now.Before(t.nextLook):
		return stepLookAtHead
	case t.unsure:
		return stepLook
	default:
		return stepWait
	}
}

// mayTake reports whether the last reply gives a reason to try. If the place ahead is gone, a try
// that fails also finds out which is ahead now.
func (t *turn) mayTake() bool { return (t.first && !t.held) || (!t.first && t.ahead == place{}) }

// watched returns the key whose deletion may make it the waiter's turn.
func (t *turn) watched(claimKey string) string {
	if t.first {
		return claimKey
	}
	return t.ahead.key
}

// begin is called before the request for s is sent. What the watch reports after this may be newer
// than the reply.
func (t *turn) begin(s step) {
	if s == stepPassOver {
		t.idleHead, t.overdue, t.nextLook = place{}, false, time.Time{}
	} else {
		t.deleted, t.unsure = false, false
	}
}

// watchBegan records that the watch reports every deletion after rev. Zero means unknown.
func (t *turn) watchBegan(rev int64) { t.unsure = t.unsure || rev == 0 || rev > t.asOf }

// sawDeletion records that a watched key was deleted at rev, and what it last had. If that is the
// place ahead and it had been served, as after an ordinary release, this waiter is now first.
func (t *turn) sawDeletion(rev int64, last place) {
	t.deleted = t.deleted || rev > t.asOf
	if last.served && last.key == t.ahead.key && last.created == t.ahead.created {
		t.first, t.ahead = true, place{}
	}
}

// A queueView is what one reply says about the key and its queue.
type queueView struct {
	rev       int64
	held      bool
	own       int64
	ahead     place // zero if the reply names none
	noneAhead bool  // the reply proves that there is none
	head      place // set only by stepLookAtHead, and only if the key is free
}

// observe records the reply to s.
func (t *turn) observe(s step, v queueView, now time.Time) {
	if s != stepJoin && v.own != t.own {
		// The place was deleted, and a late copy of the join may have made a new one at the back.
		t.first, v.ahead, v.noneAhead = false, place{}, false
	}
	// Nobody can join ahead of a place, so once it is first it stays first.
	t.first = (t.first && s != stepJoin) || v.noneAhead || v.ahead.served
	t.asOf, t.own, t.held, t.ahead = v.rev, v.own, v.held, v.ahead

	switch {
	case s == stepJoin, s == stepLookAtHead && v.head == place{}:
		t.idleHead, t.overdue, t.nextLook = place{}, false, now.Add(t.lookInterval)
	case s == stepLookAtHead && v.head != t.idleHead:
		t.idleHead, t.idleSince, t.nextLook = v.head, now, now.Add(t.grace)
	case s == stepLookAtHead:
		t.overdue = now.Sub(t.idleSince) >= t.grace
	case v.held:
		t.idleHead, t.overdue = place{}, false
	}
	if soon := now.Add(maxWatchSilence); t.first && soon.Before(t.nextLook) {
		t.nextLook = soon
	}
}
