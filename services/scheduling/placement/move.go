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

// An Event is a request to send, the verdict of an inquiry, or news of a move: a
// command to send, or if there is none, its start or its end.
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
		m.origin.failedToLead = time.Time{}
		if taker := cmp.Or(m.to, m.heir); taker != nil {
			taker.failedToTake = time.Time{}
		}
		c.end(m, pb.Outcome_OUTCOME_DONE)
		return
	}
	// A new voter that falls behind for a moment is not worth the whole copy.
	to := r.peer(m.to)
	copying := to != nil && to.lagging && c.usable(m.to)
	if !c.safe(m, next) && (!copying || to.learner) {
		c.end(m, pb.Outcome_OUTCOME_UNSAFE)
		return
	}
	if next != m.order || copying {
		m.order, m.asked, m.sent = next, c.now, time.Time{}
	}

	// Copying takes long. Any other step is one entry in the region's log.
	if c.now.Sub(m.began) >= c.settings.MoveTimeout || c.now.Sub(m.asked) >= c.settings.DisconnectAfter {
		if copying {
			m.to.failedToTake = c.now
		} else if r.leader.failedToLead = c.now; next.step != pb.Step_STEP_REMOVE {
			next.target.failedToTake = c.now // It could be the fault of either.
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
