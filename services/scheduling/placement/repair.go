package placement

import (
	"slices"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// patrolSize is how many regions the patrol examines in one round.
const patrolSize = 4096

// An urgency is the priority of a move that the patrol finds. Lower values come first, and
// balancing comes after all of them.
type urgency int

const (
	repair urgency = iota // a region has fewer live replicas than it should
	upkeep                // any other fix, such as a drain or an extra replica
)

// A patrol scans all regions for those that need a move, patrolSize regions in each round.
type patrol struct {
	next string
	// blockedThisPass records, for each urgency, whether a move had to wait for a store at its move
	// limit during this pass over the regions. blockedLastPass is the same for the previous pass.
	blockedThisPass, blockedLastPass [upkeep + 1]bool
}

// hasBacklog reports whether moves at least as urgent as u are waiting. If so, no less urgent move
// may begin, because it could put the same stores back at their move limits.
func (p *patrol) hasBacklog(u urgency) bool {
	return slices.Contains(p.blockedThisPass[:u+1], true) || slices.Contains(p.blockedLastPass[:u+1], true)
}

func (c *Cluster) patrolRegions() {
	p := &c.patrol
	if p.next == "" {
		p.blockedLastPass, p.blockedThisPass = p.blockedThisPass, [len(p.blockedThisPass)]bool{}
	}
	var later []*region
	seen, start := 0, p.next
	p.next = ""
	for r := range c.regions.from(start) {
		if seen++; seen > patrolSize {
			p.next = r.start
			break
		}
		if r.move != nil || c.needsNoMove(r) {
			continue
		}
		if c.hasEnoughVoters(r) {
			later = append(later, r)
		} else {
			c.tryMove(r, repair)
		}
	}
	for _, r := range later {
		if !p.hasBacklog(repair) {
			c.tryMove(r, upkeep)
		}
	}
}

// hasEnoughVoters reports whether r has enough voters that are not down.
func (c *Cluster) hasEnoughVoters(r *region) bool {
	voters := 0
	for _, p := range r.peers {
		voters += boolToInt(!p.learner && !c.down(p.store))
	}
	return voters >= c.settings.Replicas
}

// fullyHealthy reports whether r has the right number of peers, all of them healthy and none on a
// draining store.
func (c *Cluster) fullyHealthy(r *region) bool {
	for i := range r.peers {
		if p := &r.peers[i]; !c.healthy(p) || p.Phase != Serving {
			return false
		}
	}
	return len(r.peers) == c.settings.Replicas
}

// needsNoMove is the quick test that most regions pass: r is fully healthy, and no zone has two
// more of its peers than another.
func (c *Cluster) needsNoMove(r *region) bool {
	if !c.fullyHealthy(r) {
		return false
	}
	most := 0
	for _, p := range r.peers {
		most = max(most, c.peersInZone(r, p.zone, nil))
	}
	return most == 1 || !slices.ContainsFunc(c.zones, func(z *zone) bool { return c.peersInZone(r, z.name, nil) < most-1 })
}

func (c *Cluster) tryMove(r *region, u urgency) {
	// If the leader is at its move limit and there is no new backlog to record, skip the costly
	// search for a target. That keeps a round short during a large repair.
	if c.atMoveLimit(r.leader) && (c.patrol.blockedThisPass[u] || c.slow(r.leader)) {
		return
	}
	m := c.neededMove(r)
	if m == nil {
		return
	}
	if blocker := c.blockingStore(m); blocker == nil {
		c.begin(m)
	} else if !c.slow(blocker) {
		c.patrol.blockedThisPass[u] = true
	}
}

// neededMove returns the move that r needs most, or nil if it needs none that is possible.
func (c *Cluster) neededMove(r *region) *move {
	voters, healthy := c.countVoters(r)
	if healthy < quorum(voters) || !c.up(r.leader) {
		return nil
	}
	newMove := func(reason pb.Reason, from, to *store) *move {
		return &move{region: r, leaderAtStart: r.leader, reason: reason, from: from, to: to}
	}
	replace := func(reason pb.Reason, from *store) *move {
		if to := c.pickTarget(r, from); to != nil {
			return newMove(reason, from, to)
		}
		return nil
	}

	if i := slices.IndexFunc(r.peers, func(p peer) bool { return p.learner }); i >= 0 {
		learner, from := r.peers[i], (*store)(nil)
		if voters >= c.settings.Replicas {
			from = c.peerToRemove(r, learner.store)
		}
		if from == learner.store || !c.usable(learner.store) || (learner.lagging && c.isRecentTimeout(learner.timedOutAsTarget)) {
			return newMove(pb.Reason_REASON_UNDO, learner.store, nil)
		}
		return newMove(pb.Reason_REASON_FINISH, from, learner.store)
	}
	if voters < c.settings.Replicas {
		return replace(pb.Reason_REASON_ADD_MISSING, nil)
	}
	leaving := c.peerToRemove(r, nil)
	switch {
	case voters > c.settings.Replicas:
		return newMove(pb.Reason_REASON_REMOVE_EXTRA, leaving, nil)
	case c.down(leaving):
		return replace(pb.Reason_REASON_REPLACE_DOWN, leaving)
	// A draining peer cannot be removed while another peer lags, so the lagging one is replaced
	// first.
	case leaving.Phase == Draining, c.up(leaving) && slices.ContainsFunc(r.peers, func(p peer) bool { return p.Phase == Draining }):
		return replace(pb.Reason_REASON_DRAIN, leaving)
	case healthy < voters:
		return nil // The unhealthy peer will recover, or its store will be declared down.
	}
	if m := replace(pb.Reason_REASON_SPREAD_ZONES, leaving); m != nil && c.peersInZone(r, m.to.zone, leaving) < c.peersInZone(r, leaving.zone, leaving) {
		return m
	}
	return nil
}
