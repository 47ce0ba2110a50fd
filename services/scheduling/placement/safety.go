package placement

import (
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func quorum(voters int) int { return voters/2 + 1 }

// healthy reports whether p, which may be nil, can be counted on to vote.
func (c *Cluster) healthy(p *peer) bool { return p != nil && !p.learner && !p.lagging && c.up(p.store) }

func (c *Cluster) countVoters(r *region) (voters, healthy int) {
	for i := range r.peers {
		if p := &r.peers[i]; !p.learner {
			voters++
			if c.healthy(p) {
				healthy++
			}
		}
	}
	return voters, healthy
}

// safe reports whether a step may be sent. Every command is checked here, each time that it is
// sent.
func (c *Cluster) safe(m *move, next action) bool {
	r := m.region
	voters, healthy := c.countVoters(r)
	if healthy < quorum(voters) || !c.up(r.leader) {
		return false
	}
	mayLeave := func(p *peer) bool {
		if c.healthy(p) {
			return healthy > c.settings.Replicas && healthy > quorum(voters-1)
		}
		return p.learner || voters > c.settings.Replicas
	}
	switch next.step {
	case pb.Step_STEP_ADD_LEARNER, pb.Step_STEP_PROMOTE:
		// Neither step can break the quorum. A learner does not vote, and it is promoted only once
		// it has caught up, so it becomes a healthy voter.
		return c.usable(next.target)
	case pb.Step_STEP_TRANSFER_LEADER:
		return c.healthy(r.peer(next.target)) && (m.from == nil || mayLeave(r.peer(m.from)))
	case pb.Step_STEP_REMOVE:
		return mayLeave(r.peer(next.target))
	default:
		return false
	}
}
