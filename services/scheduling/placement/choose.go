package placement

import (
	"cmp"
	"slices"
)

// highWater is the largest fraction of its capacity that a store is filled to.
const highWater = 0.9

// A zone holds the totals of the usable stores with the same zone label. Stores without the label
// form one zone too.
type zone struct {
	name           string
	size, capacity float64
}

func (z *zone) add(s *store) {
	z.size, z.capacity = z.size+float64(s.plannedSize), z.capacity+s.capacity
}

func (z *zone) load() float64 { return z.size / z.capacity }

// prepareRound computes the inputs of a round: the loads and leader counts as they will be once the
// moves in progress are done.
func (c *Cluster) prepareRound() {
	c.moves = slices.DeleteFunc(c.moves, func(m *move) bool { return m.outcome != inFlight })
	for _, s := range c.ordered {
		s.plannedSize, s.plannedLeaders, s.moves, s.stalled = s.size, s.leaders, 0, false
	}
	for _, m := range c.moves {
		c.addToPlannedTotals(m)
	}
	c.ordered = slices.DeleteFunc(c.ordered, func(s *store) bool {
		forgotten := !s.recorded && len(s.replicas) == 0
		if forgotten {
			delete(c.stores, s.ID)
		}
		return forgotten
	})

	c.targets, c.zones, c.all = c.targets[:0], c.zones[:0], zone{}
	zones := map[string]*zone{}
	for _, s := range c.ordered {
		if !c.usable(s) {
			continue
		}
		if s.zoneTotals = zones[s.zone]; s.zoneTotals == nil {
			s.zoneTotals = &zone{name: s.zone}
			zones[s.zone], c.zones = s.zoneTotals, append(c.zones, s.zoneTotals)
		}
		s.zoneTotals.add(s)
		c.all.add(s)
		c.targets = append(c.targets, s)
	}
}

// addToPlannedTotals adds the remaining steps of m to the stores' planned totals.
func (c *Cluster) addToPlannedTotals(m *move) {
	r := m.region
	if m.to != nil && r.peer(m.to) == nil {
		m.to.plannedSize += r.weight()
	} else if m.to != nil && c.now.Sub(m.began) >= c.settings.DisconnectAfter {
		m.to.stalled = true
	}
	if r.peer(m.from) != nil {
		m.from.plannedSize -= r.weight()
	}
	if m.nextLeader != nil && (m.from == nil || m.from == r.leader) {
		r.leader.plannedLeaders--
		m.nextLeader.plannedLeaders++
	}
	for _, s := range c.participants(m) {
		if s != nil {
			s.moves++
		}
	}
}

// load returns the fraction of its capacity that s will use once the moves in progress are done.
// The argument is a number of bytes to add to that.
func (s *store) load(more int64) float64 { return float64(s.plannedSize+more) / max(s.capacity, 1) }

func (s *store) accepts(r *region) bool { return s.load(r.weight()) <= highWater && r.peer(s) == nil }

// peersInZone counts r's peers in a zone. It leaves out the peer on except, and peers that are
// going to be replaced.
func (c *Cluster) peersInZone(r *region, zone string, except *store) (peers int) {
	for _, p := range r.peers {
		if p.zone == zone && p.store != except && p.Phase == Serving && !c.down(p.store) {
			peers++
		}
	}
	return peers
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// pickTarget returns the best store for a replica of r that replaces the one on from, or nil. The
// store may be at its move limit, because a better zone is worth waiting for.
func (c *Cluster) pickTarget(r *region, from *store) (best *store) {
	var bestRanks [4]int64
	for _, s := range c.targets {
		if !s.accepts(r) {
			continue
		}
		// The ranks are compared in order, and lower is better. The last one prefers a store that
		// would still be below its move limit with this move added. Without that, one slow target
		// could get all the moves that the source store is allowed at once.
		ranks := [...]int64{c.timeoutRank(s), int64(c.peersInZone(r, s.zone, from)), int64(boolToInt(c.atMoveLimit(s))), int64(boolToInt(s.moves >= c.settings.MovesPerStore-1))}
		if best == nil || cmp.Or(slices.Compare(ranks[:], bestRanks[:]), cmp.Compare(s.load(r.weight()), best.load(r.weight()))) < 0 {
			best, bestRanks = s, ranks
		}
	}
	return best
}

// peerToRemove returns the store of the peer that r needs least. It chooses among r's voters. If
// joining is not nil, it also considers the learner on that store.
func (c *Cluster) peerToRemove(r *region, joining *store) *store {
	ranks := func(p peer) []int {
		unhealthy := p.store != joining && !c.healthy(&p)
		return []int{boolToInt(c.down(p.store)), boolToInt(unhealthy), boolToInt(p.Phase != Serving), c.peersInZone(r, p.zone, p.store)}
	}
	candidates := slices.DeleteFunc(slices.Clone(r.peers), func(p peer) bool { return p.learner && p.store != joining })
	return slices.MaxFunc(candidates, func(a, b peer) int {
		return cmp.Or(slices.Compare(ranks(a), ranks(b)), cmp.Compare(a.load(0), b.load(0)))
	}).store
}

// pickNextLeader returns the best store to lead m's region among those that keep a replica, or nil.
func (c *Cluster) pickNextLeader(m *move) (best *store) {
	r := m.region
	consider := func(s *store) {
		if best == nil || cmp.Or(
			boolToInt(s.Phase != Serving)-boolToInt(best.Phase != Serving), cmp.Compare(c.timeoutRank(s), c.timeoutRank(best)), s.plannedLeaders-best.plannedLeaders,
		) < 0 {
			best = s
		}
	}
	if m.to != nil {
		consider(m.to)
	}
	for i := range r.peers {
		if p := &r.peers[i]; p.store != r.leader && c.healthy(p) {
			consider(p.store)
		}
	}
	return best
}
