package placement

import (
	"slices"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// patrolSize is how many regions a round examines.
const patrolSize = 4096

// An urgency orders the moves that the patrol finds. Balancing comes after both.
type urgency int

const (
	repair urgency = iota // a region has fewer live replicas than it should
	upkeep
)

// A patrol walks the key space, a part in each round.
type patrol struct {
	next string
	// waited has the urgencies of moves that found a store at its limit, in this
	// lap and in the last.
	waited, waitedBefore [upkeep + 1]bool
}

// backlog reports whether moves at least as urgent as u are waiting. Lesser ones
// must then not take the places that come free.
func (p *patrol) backlog(u urgency) bool {
	return slices.Contains(p.waited[:u+1], true) || slices.Contains(p.waitedBefore[:u+1], true)
}

func (c *Cluster) patrolRegions() {
	p := &c.patrol
	if p.next == "" {
		p.waitedBefore, p.waited = p.waited, [len(p.waited)]bool{}
	}
	var later []*region
	seen, start := 0, p.next
	p.next = ""
	for r := range c.regions.from(start) {
		if seen++; seen > patrolSize {
			p.next = r.start
			break
		}
		if r.move != nil || c.settled(r) {
			continue
		}
		if c.whole(r) {
			later = append(later, r)
		} else {
			c.attend(r, repair)
		}
	}
	for _, r := range later {
		if !p.backlog(repair) {
			c.attend(r, upkeep)
		}
	}
}

// whole reports whether r has enough voters that are not down.
func (c *Cluster) whole(r *region) bool {
	voters := 0
	for _, p := range r.peers {
		voters += rank(!p.learner && !c.down(p.store))
	}
	return voters >= c.settings.Replicas
}

// sound reports whether r has the right number of peers, all healthy and staying.
func (c *Cluster) sound(r *region) bool {
	for i := range r.peers {
		if p := &r.peers[i]; !c.healthy(p) || p.Phase != Serving {
			return false
		}
	}
	return len(r.peers) == c.settings.Replicas
}

// settled is the quick test that most regions pass: sound, and no zone is emptier
// by two than another.
func (c *Cluster) settled(r *region) bool {
	if !c.sound(r) {
		return false
	}
	most := 0
	for _, p := range r.peers {
		most = max(most, c.crowd(r, p.zone, nil))
	}
	return most == 1 || !slices.ContainsFunc(c.zones, func(z *zone) bool { return c.crowd(r, z.name, nil) < most-1 })
}

func (c *Cluster) attend(r *region, u urgency) {
	// Leaving before the search for a target keeps a round short in a large repair.
	if c.full(r.leader) && (c.patrol.waited[u] || c.slow(r.leader)) {
		return
	}
	m := c.remedy(r)
	if m == nil {
		return
	}
	if blocker := c.obstacle(m); blocker == nil {
		c.begin(m)
	} else if !c.slow(blocker) {
		c.patrol.waited[u] = true
	}
}

// remedy returns the move that r needs most, or nil if it needs none that is possible.
func (c *Cluster) remedy(r *region) *move {
	voters, healthy := c.count(r)
	if healthy < quorum(voters) || !c.up(r.leader) {
		return nil
	}
	plan := func(reason pb.Reason, from, to *store) *move {
		return &move{region: r, origin: r.leader, reason: reason, from: from, to: to}
	}
	replace := func(reason pb.Reason, from *store) *move {
		if to := c.target(r, from); to != nil {
			return plan(reason, from, to)
		}
		return nil
	}

	if i := slices.IndexFunc(r.peers, func(p peer) bool { return p.learner }); i >= 0 {
		learner, from := r.peers[i], (*store)(nil)
		if voters >= c.settings.Replicas {
			from = c.victim(r, learner.store)
		}
		if from == learner.store || !c.usable(learner.store) || (learner.lagging && c.recent(learner.failedToTake)) {
			return plan(pb.Reason_REASON_UNDO, learner.store, nil)
		}
		return plan(pb.Reason_REASON_FINISH, from, learner.store)
	}
	if voters < c.settings.Replicas {
		return replace(pb.Reason_REASON_ADD_MISSING, nil)
	}
	victim := c.victim(r, nil)
	switch {
	case voters > c.settings.Replicas:
		return plan(pb.Reason_REASON_REMOVE_EXTRA, victim, nil)
	case c.down(victim):
		return replace(pb.Reason_REASON_REPLACE_DOWN, victim)
	// A draining peer cannot go while another lags, so then that one goes first.
	case victim.Phase == Draining, c.up(victim) && slices.ContainsFunc(r.peers, func(p peer) bool { return p.Phase == Draining }):
		return replace(pb.Reason_REASON_DRAIN, victim)
	case healthy < voters:
		return nil // The peer will come back, or be found down.
	}
	if m := replace(pb.Reason_REASON_SPREAD_ZONES, victim); m != nil && c.crowd(r, m.to.zone, victim) < c.crowd(r, victim.zone, victim) {
		return m
	}
	return nil
}
