package placement

import (
	"cmp"
	"iter"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

const (
	// tolerance is the relative difference between two stores that balancing ignores. Leader
	// balancing uses wideTolerance while replicas are moving.
	tolerance, wideTolerance = 0.04, 0.5
	// sampleSize is how many of a store's regions are considered for one move.
	sampleSize = 32
	// searchBackoff is how long balancing skips a store after finding no replica that could move
	// off it.
	searchBackoff = time.Second
)

// sampleRegions picks a few regions of s, and yields those that are healthy and have no move in
// progress. Regions that are adjacent in s.replicas tend to have their peers on the same stores, so
// it picks them at even intervals across the list.
func (c *Cluster) sampleRegions(s *store) iter.Seq[*region] {
	return func(yield func(*region) bool) {
		s.samples++
		all := len(s.replicas)
		for i, n := 0, min(sampleSize, all); i < n; i++ {
			if r := s.replicas[(s.samples+i*all/n)%all]; r.move == nil && c.fullyHealthy(r) && !yield(r) {
				return
			}
		}
	}
}

// balanceReplicas moves replicas from the fullest stores to the emptiest.
func (c *Cluster) balanceReplicas() {
	byLoad := slices.Clone(c.targets)
	exhausted := map[*store]bool{}
	canReceive := func(s *store) bool { return c.wantsReplicas(s) && !c.atMoveLimit(s) }
	for moved := true; moved && slices.ContainsFunc(byLoad, canReceive); {
		slices.SortStableFunc(byLoad, func(a, b *store) int { return cmp.Compare(a.load(0), b.load(0)) })
		moved = false
		for _, from := range slices.Backward(byLoad) {
			// Skip a store whose load is at or below average: it would only have to be filled
			// again. Use the lower of the cluster's average and its zone's, because spreading
			// replicas over zones can keep them from leaving a zone.
			if exhausted[from] || from.load(0) <= min(c.all.load(), from.zoneTotals.load()) || c.atMoveLimit(from) || c.now.Before(from.skipUntil) {
				continue
			}
			if m := c.bestMoveFrom(from, byLoad); m != nil && c.begin(m) {
				moved = true
				break
			}
			exhausted[from] = true
		}
	}
}

// wantsReplicas reports whether s is below the average load of the cluster or of its zone. It is
// false for a slow store that is at its move limit, so that balancing does not wait for that store.
func (c *Cluster) wantsReplicas(s *store) bool {
	return s.load(0) < max(c.all.load(), s.zoneTotals.load()) && (!c.atMoveLimit(s) || !c.slow(s))
}

// bestMoveFrom returns the best move that takes a replica off the store from and can begin now. It
// returns nil if there is none.
func (c *Cluster) bestMoveFrom(from *store, byLoad []*store) (best *move) {
	ceiling := from.load(0) * (1 - tolerance)
	if byLoad[0].load(0) >= ceiling {
		return nil
	}
	// Prefer large regions, which need fewer moves. Moving a leader's replica also moves the
	// leadership. So prefer the regions that the store leads if it has too many leaders, which
	// saves a leader transfer. Otherwise prefer those that it does not lead, to avoid causing one.
	surplus := from.plannedLeaders*len(c.targets) > len(c.regions.byID)
	score := func(r *region) int64 { return r.weight() * int64(1+boolToInt(surplus == (r.leader == from))) }

	var emptiest *store
	for r := range c.sampleRegions(from) {
		to := c.emptiestTarget(r, from, byLoad, ceiling)
		if to == nil || (emptiest != nil && to.load(0) > emptiest.load(0)) {
			continue
		}
		// If the emptiest store is busy, wait for it. A replica put on the next emptiest would soon
		// have to move again.
		if emptiest == nil || to.load(0) < emptiest.load(0) {
			emptiest, best = to, nil
		}
		m := move{region: r, leaderAtStart: r.leader, reason: pb.Reason_REASON_BALANCE_REPLICAS, from: from, to: to}
		if c.blockingStore(&m) == nil && (best == nil || score(r) > score(best.region)) {
			best = new(m)
		}
	}
	if emptiest == nil {
		from.skipUntil = c.now.Add(searchBackoff)
	}
	return best
}

// emptiestTarget returns the least loaded store that can take r's replica, or nil. That store's
// load must be below ceiling and below average, and must not exceed from's after the move. The move
// must not spread r's peers less evenly over the zones.
func (c *Cluster) emptiestTarget(r *region, from *store, byLoad []*store, ceiling float64) *store {
	inSourceZone := c.peersInZone(r, from.zone, from)
	for _, to := range byLoad {
		if to.load(0) >= ceiling {
			break
		}
		if c.wantsReplicas(to) && to.accepts(r) && to.load(r.weight()) <= from.load(-r.weight()) && c.peersInZone(r, to.zone, from) <= inSourceZone {
			return to
		}
	}
	return nil
}

// balanceLeaders evens out the number of regions that each store leads.
func (c *Cluster) balanceLeaders() {
	byLeaders := slices.SortedStableFunc(slices.Values(c.targets), func(a, b *store) int { return b.plannedLeaders - a.plannedLeaders })
	// Replica moves also move leaderships, so while any are in progress, ignore small gaps.
	slack := tolerance
	if slices.ContainsFunc(c.moves, func(m *move) bool { return m.to != nil }) {
		slack = wideTolerance
	}
	worthIt := func(from, to *store) bool {
		gap := from.plannedLeaders - to.plannedLeaders
		return gap >= 2 && float64(gap) > slack*float64(from.plannedLeaders) && !c.atMoveLimit(to) && !c.slow(to) && !to.gainingReplicas()
	}
	for _, from := range byLeaders {
		if c.atMoveLimit(from) || !slices.ContainsFunc(byLeaders, func(to *store) bool { return worthIt(from, to) }) {
			continue
		}
		for r := range c.sampleRegions(from) {
			if r.leader != from {
				continue
			}
			m := &move{region: r, leaderAtStart: from, reason: pb.Reason_REASON_BALANCE_LEADERS}
			if m.nextLeader = c.pickNextLeader(m); m.nextLeader != nil && worthIt(from, m.nextLeader) && !c.atMoveLimit(from) {
				c.begin(m)
			}
		}
	}
}

// gainingReplicas reports whether s is about to receive replicas, which may bring leaderships with
// them.
func (s *store) gainingReplicas() bool { return s.plannedSize > s.size }
