package placement

import (
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// participants returns the stores that take part in m. The move counts towards the move limit of
// each. A store that is not up does no work for the move, and is left out.
func (c *Cluster) participants(m *move) (participants [3]*store) {
	for i, s := range [...]*store{m.leaderAtStart, m.from, m.to} {
		if s != nil && c.up(s) && !slices.Contains(participants[:i], s) {
			participants[i] = s
		}
	}
	if m.reason == pb.Reason_REASON_BALANCE_LEADERS {
		participants[1] = m.nextLeader
	}
	return participants
}

// atMoveLimit reports whether s can take part in no more moves.
//
// After a move times out, two stores get lower limits for a while, so that their stuck moves do not
// use up the limits of other stores. The store that led the region is limited to one move, and the
// move's target to two. The target's limit is higher because the leader may have been at fault: if
// that leader's one move gets stuck on the same target, the target still has room for another.
func (c *Cluster) atMoveLimit(s *store) bool {
	return s.moves >= c.settings.MovesPerStore || (s.moves >= 1 && c.isRecentTimeout(s.timedOutAsLeader)) || (s.moves >= 2 && c.isRecentTimeout(s.timedOutAsTarget))
}

// isRecentTimeout reports whether a move that timed out at the given time still counts against a
// store. It counts for twice MoveTimeout, which is longer than the next attempt can take.
func (c *Cluster) isRecentTimeout(failure time.Time) bool {
	return !failure.IsZero() && c.now.Sub(failure) < 2*c.settings.MoveTimeout
}

// slow reports whether s has a stalled copy or a recent timeout, and so is not worth waiting for.
func (c *Cluster) slow(s *store) bool {
	return s.stalled || c.isRecentTimeout(s.timedOutAsLeader) || c.isRecentTimeout(s.timedOutAsTarget)
}

// timeoutRank ranks s as a candidate for a replica or a leadership; lower is better. A store that
// was recently the target of a move that timed out ranks worse than all that were not. Among
// such stores, the more recent the timeout, the worse the rank.
func (c *Cluster) timeoutRank(s *store) int64 {
	if c.isRecentTimeout(s.timedOutAsTarget) {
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
