package placement

import (
	"cmp"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

const (
	inFlight    = pb.Outcome_OUTCOME_UNSPECIFIED
	noStep      = pb.Step_STEP_UNSPECIFIED
	historySize = 100
)

// An Event is an output of the cluster. It is one of: an inventory request to send (Request), the
// result of an inquiry (Verdict), a command to send (Move and Command), or the start or end of a
// move (Move alone).
type Event struct {
	Request *InventoryRequest
	Verdict *Verdict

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

// A move describes where a region's replicas and leader should end up. It stores no list of steps:
// the next step is always derived from the region's last report.
type move struct {
	id     uint64
	region *region
	reason pb.Reason
	// from loses its replica, to gains one, and nextLeader gets the leadership. Each may be nil.
	from, to, nextLeader *store
	// leaderAtStart led the region when the move began.
	leaderAtStart *store
	began         time.Time
	outcome       pb.Outcome

	action      action    // the step in progress
	asked, sent time.Time // when the step was first and last sent; zero until it is sent
}

type action struct {
	step           pb.Step
	target, leader *store
}

// begin starts m, unless its first step is unsafe.
func (c *Cluster) begin(m *move) bool {
	if m.from == m.region.leader {
		m.nextLeader = c.pickNextLeader(m)
	}
	if !c.safe(m, m.next()) {
		return false
	}
	c.lastMove++
	m.id, m.began, m.region.move = c.lastMove, c.now, m
	c.moves = append(c.moves, m)
	c.addToPlannedTotals(m)
	c.events = append(c.events, Event{Move: c.describe(m)})
	c.advance(m)
	return true
}

// next returns the step that brings the region closer to the goal, if any does.
func (m *move) next() action {
	r := m.region
	switch to := r.peer(m.to); {
	case m.to != nil && to == nil:
		return action{pb.Step_STEP_ADD_LEARNER, m.to, r.leader}
	case m.to != nil && to.learner:
		return action{pb.Step_STEP_PROMOTE, m.to, r.leader}
	case m.from == r.leader, m.reason == pb.Reason_REASON_BALANCE_LEADERS && m.nextLeader != r.leader:
		return action{pb.Step_STEP_TRANSFER_LEADER, m.nextLeader, r.leader}
	case r.peer(m.from) != nil:
		return action{pb.Step_STEP_REMOVE, m.from, r.leader}
	default:
		return action{}
	}
}

// explainsConfChange reports whether a report's new conf_version is the result of the step in
// progress, and not of some other change to the region's peers.
func (m *move) explainsConfChange(report *pb.Region) bool {
	if report.GetEpoch().GetConfVersion() != m.region.conf+1 {
		return false
	}
	switch p := report.Peer(m.action.target.ID); m.action.step {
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
	if m.from == r.leader && (m.nextLeader == nil || (m.nextLeader != m.to && !c.healthy(r.peer(m.nextLeader)))) {
		m.nextLeader = c.pickNextLeader(m)
	}
	next := m.next()
	if next.step == noStep {
		m.leaderAtStart.timedOutAsLeader = time.Time{}
		if receiver := cmp.Or(m.to, m.nextLeader); receiver != nil {
			receiver.timedOutAsTarget = time.Time{}
		}
		c.end(m, pb.Outcome_OUTCOME_DONE)
		return
	}
	// If the new peer is a voter already and lags for a moment, wait for it. Giving up would waste
	// the whole copy.
	to := r.peer(m.to)
	copying := to != nil && to.lagging && c.usable(m.to)
	if !c.safe(m, next) && (!copying || to.learner) {
		c.end(m, pb.Outcome_OUTCOME_UNSAFE)
		return
	}
	if next != m.action || copying {
		m.action, m.asked, m.sent = next, c.now, time.Time{}
	}

	// Copying data may take until MoveTimeout. Any other step is one entry in the region's log, so
	// it gets only DisconnectAfter.
	if c.now.Sub(m.began) >= c.settings.MoveTimeout || c.now.Sub(m.asked) >= c.settings.DisconnectAfter {
		if copying {
			m.to.timedOutAsTarget = c.now
		} else if r.leader.timedOutAsLeader = c.now; next.step != pb.Step_STEP_REMOVE {
			next.target.timedOutAsTarget = c.now // Either store could be at fault.
		}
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
