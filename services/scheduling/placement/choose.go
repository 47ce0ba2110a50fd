package placement

import (
	"cmp"
	"slices"
)

// highWater is the share of its capacity that a store is filled to at most.
const highWater = 0.9

// A zone sums up the targets that share a label. Those without it form one too.
type zone struct {
	name           string
	size, capacity float64
}

func (z *zone) add(s *store) {
	z.size, z.capacity = z.size+float64(s.plannedSize), z.capacity+s.capacity
}

func (z *zone) load() float64 { return z.size / z.capacity }

// survey works out what a round decides on: where things will stand once the
// moves in flight are done.
func (c *Cluster) survey() {
	c.moves = slices.DeleteFunc(c.moves, func(m *move) bool { return m.outcome != inFlight })
	for _, s := range c.ordered {
		s.plannedSize, s.plannedLeaders, s.moves, s.stalled = s.size, s.leaders, 0, false
	}
	for _, m := range c.moves {
		c.plan(m)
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
		if s.inZone = zones[s.zone]; s.inZone == nil {
			s.inZone = &zone{name: s.zone}
			zones[s.zone], c.zones = s.inZone, append(c.zones, s.inZone)
		}
		s.inZone.add(s)
		c.all.add(s)
		c.targets = append(c.targets, s)
	}
}

// plan counts what is left of m as done.
func (c *Cluster) plan(m *move) {
	r := m.region
	if m.to != nil && r.peer(m.to) == nil {
		m.to.plannedSize += r.weight()
	} else if m.to != nil && c.now.Sub(m.began) >= c.settings.DisconnectAfter {
		m.to.stalled = true
	}
	if r.peer(m.from) != nil {
		m.from.plannedSize -= r.weight()
	}
	if m.heir != nil && (m.from == nil || m.from == r.leader) {
		r.leader.plannedLeaders--
		m.heir.plannedLeaders++
	}
	for _, s := range c.parties(m) {
		if s != nil {
			s.moves++
		}
	}
}

// load is the share of its capacity that s will use, given this many bytes more.
func (s *store) load(more int64) float64 { return float64(s.plannedSize+more) / max(s.capacity, 1) }

func (s *store) accepts(r *region) bool { return s.load(r.weight()) <= highWater && r.peer(s) == nil }

// crowd counts r's peers in a zone, but for the one on except and any that are
// going to be replaced.
func (c *Cluster) crowd(r *region, zone string, except *store) (peers int) {
	for _, p := range r.peers {
		if p.zone == zone && p.store != except && p.Phase == Serving && !c.down(p.store) {
			peers++
		}
	}
	return peers
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// target returns the best store for a replica of r that replaces the one on from,
// or nil. That may be a full one: a better zone is worth the wait.
func (c *Cluster) target(r *region, from *store) (best *store) {
	var bestRanks [4]int64
	for _, s := range c.targets {
		if !s.accepts(r) {
			continue
		}
		// Its last place is used last, or a store that stalls could take all of from's.
		ranks := [...]int64{c.distrust(s), int64(c.crowd(r, s.zone, from)), int64(rank(c.full(s))), int64(rank(s.moves >= c.settings.MovesPerStore-1))}
		if best == nil || cmp.Or(slices.Compare(ranks[:], bestRanks[:]), cmp.Compare(s.load(r.weight()), best.load(r.weight()))) < 0 {
			best, bestRanks = s, ranks
		}
	}
	return best
}

// victim returns the peer that r can best do without, of its voters and joining.
func (c *Cluster) victim(r *region, joining *store) *store {
	ranks := func(p peer) []int {
		sick := p.store != joining && !c.healthy(&p)
		return []int{rank(c.down(p.store)), rank(sick), rank(p.Phase != Serving), c.crowd(r, p.zone, p.store)}
	}
	candidates := slices.DeleteFunc(slices.Clone(r.peers), func(p peer) bool { return p.learner && p.store != joining })
	return slices.MaxFunc(candidates, func(a, b peer) int {
		return cmp.Or(slices.Compare(ranks(a), ranks(b)), cmp.Compare(a.load(0), b.load(0)))
	}).store
}

// heir returns the best next leader among the stores that stay, or nil.
func (c *Cluster) heir(m *move) (best *store) {
	r := m.region
	consider := func(s *store) {
		if best == nil || cmp.Or(
			rank(s.Phase != Serving)-rank(best.Phase != Serving), cmp.Compare(c.distrust(s), c.distrust(best)), s.plannedLeaders-best.plannedLeaders,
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
