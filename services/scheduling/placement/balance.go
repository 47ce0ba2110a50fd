package placement

import (
	"cmp"
	"iter"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

const (
	// tolerance is the share by which two stores may differ and be left alone.
	tolerance, wideTolerance = 0.04, 0.5
	// sampleSize is how many of a store's regions are weighed for one move.
	sampleSize = 32
	// restTime spaces out the searches on a store that is full for good reason.
	restTime = time.Second
)

// sample yields those of a few regions of s that are free to move. Neighbours in
// the list tend to have the same peers, so it takes one from each stretch.
func (c *Cluster) sample(s *store) iter.Seq[*region] {
	return func(yield func(*region) bool) {
		s.samples++
		all := len(s.replicas)
		for i, n := 0, min(sampleSize, all); i < n; i++ {
			if r := s.replicas[(s.samples+i*all/n)%all]; r.move == nil && c.sound(r) && !yield(r) {
				return
			}
		}
	}
}

// balanceReplicas moves replicas from the fullest stores to the emptiest.
func (c *Cluster) balanceReplicas() {
	byLoad := slices.Clone(c.targets)
	spent := map[*store]bool{}
	open := func(s *store) bool { return c.wanting(s) && !c.full(s) }
	for moved := true; moved && slices.ContainsFunc(byLoad, open); {
		slices.SortStableFunc(byLoad, func(a, b *store) int { return cmp.Compare(a.load(0), b.load(0)) })
		moved = false
		for _, from := range slices.Backward(byLoad) {
			// A store below its share would only have to be filled again. Where the
			// zones keep replicas in, that is its share of its zone.
			if spent[from] || from.load(0) <= min(c.all.load(), from.inZone.load()) || c.full(from) || c.now.Before(from.restUntil) {
				continue
			}
			if m := c.shed(from, byLoad); m != nil && c.begin(m) {
				moved = true
				break
			}
			spent[from] = true
		}
	}
}

// wanting reports whether s has less than its share, and is worth waiting for.
func (c *Cluster) wanting(s *store) bool {
	return s.load(0) < max(c.all.load(), s.inZone.load()) && (!c.full(s) || !c.slow(s))
}

// shed returns the best move off a store that can begin now, or nil.
func (c *Cluster) shed(from *store, byLoad []*store) (best *move) {
	ceiling := from.load(0) * (1 - tolerance)
	if byLoad[0].load(0) >= ceiling {
		return nil
	}
	// Large regions make for few moves. A leadership that goes along with its
	// replica saves a move, if the store has too many, and costs one otherwise.
	surplus := from.plannedLeaders*len(c.targets) > len(c.regions.byID)
	merit := func(r *region) int64 { return r.weight() * int64(1+rank(surplus == (r.leader == from))) }

	var emptiest *store
	for r := range c.sample(from) {
		to := c.emptiest(r, from, byLoad, ceiling)
		if to == nil || (emptiest != nil && to.load(0) > emptiest.load(0)) {
			continue
		}
		// If that store is busy, wait for it: a replica put on the next emptiest
		// would soon be moved again.
		if emptiest == nil || to.load(0) < emptiest.load(0) {
			emptiest, best = to, nil
		}
		m := move{region: r, origin: r.leader, reason: pb.Reason_REASON_BALANCE_REPLICAS, from: from, to: to}
		if c.obstacle(&m) == nil && (best == nil || merit(r) > merit(best.region)) {
			best = new(m)
		}
	}
	if emptiest == nil {
		from.restUntil = c.now.Add(restTime)
	}
	return best
}

// emptiest returns the first store below ceiling and its share that can take r's
// replica without ending up the fuller one or crowding a zone more, or nil.
func (c *Cluster) emptiest(r *region, from *store, byLoad []*store, ceiling float64) *store {
	crowd := c.crowd(r, from.zone, from)
	for _, to := range byLoad {
		if to.load(0) >= ceiling {
			break
		}
		if c.wanting(to) && to.accepts(r) && to.load(r.weight()) <= from.load(-r.weight()) && c.crowd(r, to.zone, from) <= crowd {
			return to
		}
	}
	return nil
}

// balanceLeaders evens out the number of regions that each store leads.
func (c *Cluster) balanceLeaders() {
	byLeaders := slices.SortedStableFunc(slices.Values(c.targets), func(a, b *store) int { return b.plannedLeaders - a.plannedLeaders })
	// Replicas on the move take leaderships along, and will even out small gaps.
	slack := tolerance
	if slices.ContainsFunc(c.moves, func(m *move) bool { return m.to != nil }) {
		slack = wideTolerance
	}
	worthIt := func(from, to *store) bool {
		gap := from.plannedLeaders - to.plannedLeaders
		return gap >= 2 && float64(gap) > slack*float64(from.plannedLeaders) && !c.full(to) && !c.slow(to) && !to.filling()
	}
	for _, from := range byLeaders {
		if c.full(from) || !slices.ContainsFunc(byLeaders, func(to *store) bool { return worthIt(from, to) }) {
			continue
		}
		for r := range c.sample(from) {
			if r.leader != from {
				continue
			}
			m := &move{region: r, origin: from, reason: pb.Reason_REASON_BALANCE_LEADERS}
			if m.heir = c.heir(m); m.heir != nil && worthIt(from, m.heir) && !c.full(from) {
				c.begin(m)
			}
		}
	}
}

// filling reports whether s is about to be sent replicas, and so leaderships too.
func (s *store) filling() bool { return s.plannedSize > s.size }
