package placement

import (
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// parties returns the stores whose limits the move counts against. A store that
// is not up has no work in it.
func (c *Cluster) parties(m *move) (parties [3]*store) {
	for i, s := range [...]*store{m.origin, m.from, m.to} {
		if s != nil && c.up(s) && !slices.Contains(parties[:i], s) {
			parties[i] = s
		}
	}
	if m.reason == pb.Reason_REASON_BALANCE_LEADERS {
		parties[1] = m.heir
	}
	return parties
}

// full reports whether s can take part in no more moves. A suspect gets fewer, so
// that its stalled moves do not use up the limits of others. A target gets one more
// than a leader: it may be innocent, and then needs a place that the leader cannot take.
func (c *Cluster) full(s *store) bool {
	return s.moves >= c.settings.MovesPerStore || (s.moves >= 1 && c.recent(s.failedToLead)) || (s.moves >= 2 && c.recent(s.failedToTake))
}

// recent reports whether a time-out still counts. It outlasts the next attempt.
func (c *Cluster) recent(failure time.Time) bool {
	return !failure.IsZero() && c.now.Sub(failure) < 2*c.settings.MoveTimeout
}

// slow reports whether s is not worth waiting for.
func (c *Cluster) slow(s *store) bool {
	return s.stalled || c.recent(s.failedToLead) || c.recent(s.failedToTake)
}

// distrust orders the stores that could be given something: the one that failed to
// take it most recently comes last.
func (c *Cluster) distrust(s *store) int64 {
	if c.recent(s.failedToTake) {
		return int64(s.failedToTake.Sub(c.began))
	}
	return -1
}

// obstacle returns a store that m must wait for, or nil.
func (c *Cluster) obstacle(m *move) *store {
	for _, s := range c.parties(m) {
		if s != nil && c.full(s) {
			return s
		}
	}
	return nil
}
