package election

import (
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/record"
)

// A seat is what one candidate knows of the election, and decides what it may do next. It is the
// standby's side of the election's pure core, and [incumbent] is the primary's. It has no clock
// and makes no request.
type seat struct {
	name, address, incarnation string
	length                     time.Duration // of the candidate's own terms

	asOf        int64 // the store's revision at the last observation; zero before the first
	rev         int64 // the pulse's mod revision; zero if the key is absent
	pulse       pulse
	claimHolder string        // the holder of the claim that is at the key instead, if one is
	since       time.Time     // when this revision of the pulse was first seen
	longest     time.Duration // the longest term length seen, the candidate's own included

	last      pulse     // the last pulse that named a holder
	renewedAt time.Time // when that holder was last seen to renew, if it was
	rivalAt   time.Time // when another candidate was last seen to take, renew or release a term
	expired   int64     // the token of the candidate's last term that expired, which it did not mean to give up
	giveUpAt  time.Time // from then on, a live rival ends the campaign; zero for never
}

func newSeat(cfg Config, incarnation string) seat {
	return seat{name: cfg.Name, address: cfg.Address, incarnation: incarnation, length: cfg.Term, longest: cfg.Term}
}

// beginRun prepares for a call of Run or RunOnce. What changed since the last call shows no live rival,
// and a decision needs a fresh observation.
func (s *seat) beginRun(giveUpAt time.Time) { s.giveUpAt, s.asOf = giveUpAt, 0 }

// observe records the key's state as of a revision. now must have been read after that state
// arrived. Watch events and replies race, so a state older than the last one is ignored.
func (s *seat) observe(kv *mvccpb.KeyValue, asOf int64, now time.Time) {
	if asOf <= s.asOf {
		return
	}
	first := s.asOf == 0
	s.asOf = asOf
	var rev int64
	if kv != nil {
		rev = kv.ModRevision
	}
	if rev == s.rev {
		return
	}
	p, pause := decodePulse(kv), now.Sub(s.since)
	s.rev, s.pulse, s.claimHolder, s.since = rev, p, claimant(kv), now
	s.longest = max(s.longest, p.length())
	if p.Token == 0 {
		return
	}
	if !first && p.State != vacant && p.Incarnation != s.incarnation {
		s.rivalAt = now
	}
	switch {
	case p.Token != s.last.Token:
		s.renewedAt = time.Time{}
	case p.State == held && record.IsTimely(pause, p.length()):
		s.renewedAt = now
	}
	s.last = p
}

// previous returns what a term that begins now records of its predecessor.
func (s *seat) previous() record.Previous {
	if s.last.Token == 0 {
		return record.Previous{}
	}
	p := record.Previous{Holder: s.last.Holder, Token: s.last.Token, HeldAt: s.renewedAt, Direct: s.pulse == s.last, Ended: record.Deleted}
	switch {
	case s.last.State == released:
		p.Ended = record.Released
	case s.last.State == vacant:
		p.Ended = record.Revoked
	case p.Direct:
		p.Ended = record.Expired
	}
	return p
}

type verb int

const (
	wait       verb = iota // for the key to change, or until the delay is over
	markVacant             // create a vacant pulse of the given length
	take                   // replace the pulse at the given revision
	giveUp                 // end the campaign, because a rival is alive
)

type action struct {
	verb   verb
	delay  time.Duration
	length time.Duration
	rev    int64
	token  claim.Token
}

// decide must be called only while the candidate runs no work.
func (s *seat) decide(now time.Time) action {
	next := s.decidePatiently(now)
	switch left := s.giveUpAt.Sub(now); {
	case s.giveUpAt.IsZero():
	case left > 0:
		next.delay = min(next.delay, left)
	case s.claimHolder != "", !s.rivalAt.Before(s.giveUpAt):
		// A release counts too. Otherwise, of several that start together, each would get a short term.
		return action{verb: giveUp}
	case s.pulse.State == held && s.rivalAt.Equal(s.since) && now.Sub(s.since) < s.pulse.length()/2:
		return action{verb: giveUp}
	}
	return next
}

func (s *seat) decidePatiently(now time.Time) action {
	switch {
	case s.asOf == 0, s.claimHolder != "":
		// Wait for the first observation, or until the claim is gone. A live claim never rewrites
		// its key, so an unchanged revision does not show that its holder is dead.
		return action{verb: wait, delay: s.longest}
	case s.rev == 0:
		return action{verb: markVacant, length: s.longest}
	}
	if delay := s.since.Add(s.requiredWait()).Sub(now); delay > 0 {
		return action{verb: wait, delay: delay}
	}
	// Tokens grow: the write that takes the seat gets a revision above asOf, and the next primary
	// must have seen that write. Unlike the pulse's own revision, asOf also jumps when a restore
	// bumps the store's revision.
	return action{verb: take, rev: s.rev, token: claim.Token(s.asOf)}
}

// A swap is a write of the election's key by a candidate that has no term.
type swap struct {
	when  condition
	pulse pulse
	// timeout limits the wait for the reply. After a later reply, too little of the term would be
	// left to renew it in time.
	timeout time.Duration
}

// swapFor returns the write that carries out a, which is markVacant or take. If a take is applied,
// the candidate becomes the [incumbent] of its pulse.
func (s *seat) swapFor(a action, trace string) swap {
	// Compare the revision, not the value: a live primary writes the same value again and again.
	w := swap{when: modRevisionIs(a.rev), timeout: s.length / 2}
	if a.verb == markVacant {
		w.pulse = pulse{State: vacant, TermMillis: a.length.Milliseconds()}
		return w
	}
	w.pulse = pulse{
		State: held, TermMillis: s.length.Milliseconds(), Token: int64(a.token),
		Holder: s.name, Address: s.address, Incarnation: s.incarnation, Trace: trace,
	}
	return w
}

// withdrawal returns the write, if any, that a candidate makes when it stops campaigning. The key
// can hold its own pulse although it has no term, as when it heard only from the losing copy of a
// resent takeover. Releasing that pulse spares the successor a wait.
//
// After etcd was restored from a snapshot there is no such write: revisions are used again, so the
// one that the write compares could now be another primary's pulse.
func (s *seat) withdrawal(cause error, trace string) (swap, bool) {
	w := swap{when: modRevisionIs(s.rev), pulse: incumbent{s.pulse}.released("", trace), timeout: s.length / 2}
	return w, s.pulse.State == held && s.pulse.Incarnation == s.incarnation && !errors.Is(cause, claim.ErrRewound)
}

// requiredWait is how long the pulse must stay unchanged before it may be replaced.
func (s *seat) requiredWait() time.Duration {
	p := s.pulse
	own := p.Incarnation == s.incarnation
	switch p.State {
	case held:
		if own {
			// This candidate missed its deadline or lost a reply, and nobody has taken over since.
			return 0
		}
		return p.length()
	case released:
		if p.Successor == s.name || (p.Successor == "" && (!own || (p.Token == s.expired && s.expired != 0))) {
			return 0
		}
		return p.length()
	case vacant, unreadable:
	}
	if s.last.Incarnation == s.incarnation && s.last.State != released {
		// Someone has taken this candidate's term away, so let the others go first.
		return s.longest * 3 / 2
	}
	return s.longest
}
