package election

import (
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tenure/tenure/libs/claim"
)

// A seat is what one candidate knows of the election, and decides what it may
// do next. It has no clock and makes no request.
type seat struct {
	name, incarnation string

	asOf    int64 // the store's revision at the last observation; zero before the first
	rev     int64 // the pulse's mod revision; zero if the key is absent
	pulse   pulse
	claimed string        // the holder of the claim that is at the key instead, if one is
	since   time.Time     // when this revision of the pulse was first seen
	longest time.Duration // the longest term length seen, the candidate's own included
}

// observe records the key's state as of a revision. now must have been read
// after the news arrived. Watches and replies race, so older news is dropped.
func (s *seat) observe(kv *mvccpb.KeyValue, asOf int64, now time.Time) {
	if asOf <= s.asOf {
		return
	}
	s.asOf = asOf
	var rev int64
	if kv != nil {
		rev = kv.ModRevision
	}
	if rev != s.rev {
		s.rev, s.pulse, s.claimed, s.since = rev, decodePulse(kv), claimant(kv), now
		s.longest = max(s.longest, s.pulse.length())
	}
}

type verb int

const (
	wait       verb = iota // for news, or until the delay is over
	markVacant             // create a vacant pulse of the given length
	take                   // replace the pulse at the given revision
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
	switch {
	case s.asOf == 0, s.claimed != "": // A claim stands still while it lives, and ends with its lease.
		return action{verb: wait, delay: s.longest}
	case s.rev == 0:
		return action{verb: markVacant, length: s.longest}
	}
	if delay := s.since.Add(s.patience()).Sub(now); delay > 0 {
		return action{verb: wait, delay: delay}
	}
	// The write that takes the seat gets a revision above asOf, and the next term
	// must have seen that write. Unlike the pulse's own revision, asOf also jumps
	// when a restore bumps the store's.
	return action{verb: take, rev: s.rev, token: claim.Token(s.asOf)}
}

// patience is how long the pulse must stand still before it may be replaced.
func (s *seat) patience() time.Duration {
	p := s.pulse
	own := p.Incarnation == s.incarnation
	switch p.State {
	case held:
		if own {
			// A missed deadline or a lost reply, and nobody has taken over since.
			return 0
		}
		return p.length()
	case released:
		if p.Successor == s.name || (p.Successor == "" && !own) {
			return 0
		}
		return p.length()
	case vacant, unreadable:
	}
	return s.longest
}
