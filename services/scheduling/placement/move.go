package placement

import (
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

const (
	inFlight    = pb.Outcome_OUTCOME_UNSPECIFIED
	noStep      = pb.Step_STEP_UNSPECIFIED
	historySize = 100
)

// An Event is news of a move: a command to send, or if there is none, its start
// or its end.
type Event struct {
	Move    *pb.Move
	Command *pb.Command
	// Leader is the store that Command is for.
	Leader uint64
}

// Events returns what has happened since the last call, in order.
func (c *Cluster) Events() []Event {
	events := c.events
	c.events = nil
	return events
}

// A move is a goal. Its next step always follows from the region's last report.
type move struct {
	id     uint64
	region *region
	reason pb.Reason
	// from loses its replica, to gains one, and heir gets the leadership. Each may be nil.
	from, to, heir *store
	// origin led the region when the move began.
	origin  *store
	began   time.Time
	outcome pb.Outcome

	order       order     // the step in progress
	asked, sent time.Time // when it was first and last sent; zero until then
}

type order struct {
	step           pb.Step
	target, leader *store
}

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

// full reports whether s can take part in no more moves. A slow store gets one at
// a time, so that its stalled moves do not use up the limits of others.
func (c *Cluster) full(s *store) bool {
	return s.moves >= c.settings.MovesPerStore || (s.moves > 0 && c.slow(s))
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

// begin starts m, unless its first step is unsafe.
func (c *Cluster) begin(m *move) bool {
	if m.from == m.region.leader {
		m.heir = c.heir(m)
	}
	if !c.safe(m, m.next()) {
		return false
	}
	c.lastMove++
	m.id, m.began, m.region.move = c.lastMove, c.now, m
	c.moves = append(c.moves, m)
	c.plan(m)
	c.events = append(c.events, Event{Move: c.describe(m)})
	c.advance(m)
	return true
}

// next returns the step that brings the region closer to the goal, if any does.
func (m *move) next() order {
	r := m.region
	switch to := r.peer(m.to); {
	case m.to != nil && to == nil:
		return order{pb.Step_STEP_ADD_LEARNER, m.to, r.leader}
	case m.to != nil && to.learner:
		return order{pb.Step_STEP_PROMOTE, m.to, r.leader}
	case m.from == r.leader, m.reason == pb.Reason_REASON_BALANCE_LEADERS && m.heir != r.leader:
		return order{pb.Step_STEP_TRANSFER_LEADER, m.heir, r.leader}
	case r.peer(m.from) != nil:
		return order{pb.Step_STEP_REMOVE, m.from, r.leader}
	default:
		return order{}
	}
}

// explains reports whether the step in progress accounts for a report's new conf_version.
func (m *move) explains(report *pb.Region) bool {
	if report.GetEpoch().GetConfVersion() != m.region.conf+1 {
		return false
	}
	switch p := report.Peer(m.order.target.ID); m.order.step {
	case pb.Step_STEP_ADD_LEARNER:
		return p.GetLearner()
	case pb.Step_STEP_PROMOTE:
		return p != nil && !p.GetLearner()
	case pb.Step_STEP_REMOVE:
		return p == nil
	default:
		return false
	}
}

// advance sends the next step if it is due, or ends the move.
func (c *Cluster) advance(m *move) {
	r := m.region
	if m.from == r.leader && (m.heir == nil || (m.heir != m.to && !c.healthy(r.peer(m.heir)))) {
		m.heir = c.heir(m)
	}
	next := m.next()
	if next.step == noStep {
		c.end(m, pb.Outcome_OUTCOME_DONE)
		return
	}
	if !c.safe(m, next) {
		c.end(m, pb.Outcome_OUTCOME_UNSAFE)
		return
	}
	copying := next.step == pb.Step_STEP_PROMOTE && r.peer(m.to).lagging
	if next != m.order || copying {
		m.order, m.asked, m.sent = next, c.now, time.Time{}
	}

	// Copying takes long. Any other step is one entry in the region's log.
	if c.now.Sub(m.began) >= c.settings.MoveTimeout || c.now.Sub(m.asked) >= c.settings.DisconnectAfter {
		culprit := r.leader
		if copying {
			culprit = m.to
		}
		culprit.slowUntil = c.now.Add(c.settings.MoveTimeout)
		c.end(m, pb.Outcome_OUTCOME_TIMED_OUT)
	} else if !copying && c.now.Sub(m.sent) >= c.settings.Interval() {
		m.sent = c.now
		c.events = append(c.events, Event{Move: c.describe(m), Leader: r.leader.ID, Command: &pb.Command{
			RegionId: r.id, Epoch: &pb.Epoch{Version: r.version, ConfVersion: r.conf}, Step: next.step, StoreId: next.target.ID,
		}})
	}
}

func (c *Cluster) end(m *move, outcome pb.Outcome) {
	m.outcome, m.region.move = outcome, nil
	ended := c.describe(m)
	c.events = append(c.events, Event{Move: ended})
	c.history = append(c.history[max(len(c.history)-historySize+1, 0):], ended)
}
