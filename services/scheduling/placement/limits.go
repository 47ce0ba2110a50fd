package placement

import (
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// participants returns the stores whose move limits m counts against. A store that is not up does
// no work for the move, and is left out.
func (c *Cluster) participants(m *move) (participants [3]*store) {
	for i, s := range [...]*store{m.origin, m.from, m.to} {
		if s != nil && c.up(s) && !slices.Contains(participants[:i], s) {
			participants[i] = s
		}
	}
	if m.reason == pb.Reason_REASON_BALANCE_LEADERS {
		participants[1] = m.nextLeader
	}
	return participants
}

// atMoveLimit reports whether s can take part in no more moves. A store with a recent timeout gets
// a lower limit, so that its stalled moves do not use up other stores' slots. That limit is one
// move if the store was the region's leader in the move that timed out, and two if it was the
// target. The leader may have caused the timeout, so the target needs a slot that the leader cannot
// occupy.
func (c *Cluster) atMoveLimit(s *store) bool {
	return s.moves >= c.settings.MovesPerStore || (s.moves >= 1 && c.recent(s.timedOutAsLeader)) || (s.moves >= 2 && c.recent(s.timedOutAsTarget))
}

// recent reports whether a move that timed out at the given time still counts against a store. It
// counts for twice MoveTimeout, which is longer than the next attempt can take.
func (c *Cluster) recent(failure time.Time) bool {
	return !failure.IsZero() && c.now.Sub(failure) < 2*c.settings.MoveTimeout
}

// slow reports whether s has a stalled copy or a recent timeout, and so is not worth waiting for.
func (c *Cluster) slow(s *store) bool {
	return s.stalled || c.recent(s.timedOutAsLeader) || c.recent(s.timedOutAsTarget)
}

// timeoutRank orders the candidates for a replica or a leadership; lower is better. The store that
// most recently timed out as a target ranks last.
func (c *Cluster) timeoutRank(s *store) int64 {
	if c.recent(s.timedOutAsTarget) {
		return int64(s.timedOutAsTarget.Sub(c.began))
	}
	return -1
}

// blockingStore returns a participant of m that is at its move limit, or nil.
func (c *Cluster) blockingStore(m *move) *store {
	for _, s := range c.participants(m) {
		if s != nil && c.atMoveLimit(s) {
			return s
		}
	}
	return nil
}
