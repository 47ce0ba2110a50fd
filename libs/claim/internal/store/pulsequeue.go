package store

import (
	"slices"
	"sort"
	"time"
)

const (
	// pulsesPerTxn leaves room for each pulse's own operations within etcd's limit of 128, and keeps
	// a transaction of long keys within etcd's limit of 1.5 MiB.
	pulsesPerTxn = 64
	// maxPulseTxns is how many transactions may be pending before the client slows down.
	maxPulseTxns = 4
)

// A pulseQueue decides when one client's pulses are sent, and which share a transaction. It is the
// pure core of [sharedPulses]: it has no clock and makes no request.
//
// If etcd falls behind, pulses wait here rather than in etcd, so that the client can choose among
// them. It sends those of terms that are running out, the oldest term first. If all terms had an
// equal share, every pulse would be too late. This way only the youngest terms end.
type pulseQueue[Term comparable] struct {
	waiting []waitingPulse[Term] // ordered by rank

	newest int // transactions are numbered from one
	sentAt time.Time
	// pending has the transactions that have not returned. When one succeeds, the earlier ones are
	// dropped too: they are stuck on a silent member, and say nothing about etcd's load.
	pending    []pendingTxn
	replyTimes [2]time.Duration // of the last two that succeeded
}

type pendingTxn struct {
	number int
	sentAt time.Time
}

type waitingPulse[Term comparable] struct {
	term     Term
	rank     int // lower for an older term; no two terms have the same
	length   time.Duration
	deadline time.Time
}

// runningOut reports whether the term would have little left if the pulse were answered at that time.
func (p waitingPulse[Term]) runningOut(answered time.Time) bool {
	return p.deadline.Sub(answered) < p.length*3/5
}

// add queues a pulse of a term that has none waiting.
func (q *pulseQueue[Term]) add(p waitingPulse[Term]) {
	i := sort.Search(len(q.waiting), func(i int) bool { return q.waiting[i].rank > p.rank })
	q.waiting = slices.Insert(q.waiting, i, p)
}

// remove takes the pulses of terms out of the queue.
func (q *pulseQueue[Term]) remove(terms ...Term) {
	q.waiting = slices.DeleteFunc(q.waiting, func(p waitingPulse[Term]) bool { return slices.Contains(terms, p.term) })
}

// next returns the terms whose pulses to send now, as transaction q.newest. If there are none, it
// returns how long to wait before asking again, or zero if no pulse is waiting.
func (q *pulseQueue[Term]) next(now time.Time) (send []Term, wait time.Duration) {
	if len(q.waiting) == 0 {
		return nil, 0
	}
	shortest := q.waiting[0].length
	for _, p := range q.waiting {
		shortest = min(shortest, p.length)
	}
	replyTime, room := min(q.replyTimes[0], q.replyTimes[1]), maxPulseTxns
	if replyTime > shortest/8 {
		room /= 2 // Each transaction in etcd's queue makes the others later still.
	}
	var pause time.Duration
	if len(q.pending) >= room {
		// The pending ones may all be lost, so go on sending, but only as often as one term would.
		pause = min(max(shortest/12, replyTime), shortest/4)
	} else if len(q.waiting) < pulsesPerTxn {
		pause = shortest / 100 // to let pulses gather
	}
	if wait = q.sentAt.Add(pause).Sub(now); wait > 0 {
		return nil, wait
	}

	for _, runningOut := range []bool{true, false} {
		for _, p := range q.waiting {
			if p.runningOut(now.Add(replyTime)) == runningOut && len(send) < pulsesPerTxn {
				send = append(send, p.term)
			}
		}
	}
	q.remove(send...)
	q.newest, q.sentAt = q.newest+1, now
	q.pending = append(q.pending, pendingTxn{q.newest, now})
	return send, 0
}

// finish records that a transaction has returned.
func (q *pulseQueue[Term]) finish(txn int, succeeded bool, now time.Time) {
	if i := slices.IndexFunc(q.pending, func(p pendingTxn) bool { return p.number == txn }); i >= 0 && succeeded {
		q.replyTimes = [2]time.Duration{q.replyTimes[1], now.Sub(q.pending[i].sentAt)}
	}
	q.pending = slices.DeleteFunc(q.pending, func(p pendingTxn) bool { return p.number == txn || (succeeded && p.number < txn) })
}
