package placement

import (
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// RegionByID returns a region, or nil.
func (c *Cluster) RegionByID(id uint64) *pb.Region {
	if r := c.regions.byID[id]; r != nil {
		return r.message()
	}
	return nil
}

// RegionByKey returns the region that holds key, or nil.
func (c *Cluster) RegionByKey(key []byte) *pb.Region {
	for r := range c.regions.from(string(key)) {
		if r.start > string(key) {
			break
		}
		return r.message()
	}
	return nil
}

// Regions yields regions in key order. It starts at the region that contains key or, if there is
// none, at the first region after key.
func (c *Cluster) Regions(key []byte) iter.Seq[*pb.Region] {
	return func(yield func(*pb.Region) bool) {
		c.regions.from(string(key))(func(r *region) bool { return yield(r.message()) })
	}
}

// RegionCount returns the number of regions.
func (c *Cluster) RegionCount() int { return len(c.regions.byID) }

func (r *region) message() *pb.Region {
	m := &pb.Region{
		Id: r.id, StartKey: []byte(r.start), EndKey: []byte(r.end), Epoch: &pb.Epoch{Version: r.version, ConfVersion: r.conf},
		LeaderStoreId: r.leader.ID, LeaderTerm: r.term, SizeBytes: uint64(r.size),
	}
	for _, p := range r.peers {
		m.Peers = append(m.Peers, &pb.Peer{StoreId: p.ID, Learner: p.learner, Lagging: p.lagging})
	}
	return m
}

// Stores yields the stores in order of id, starting at the given id.
func (c *Cluster) Stores(id uint64, now time.Time) iter.Seq[*pb.StoreStatus] {
	return func(yield func(*pb.StoreStatus) bool) {
		for _, s := range c.ordered[c.position(id):] {
			if !yield(c.Store(s.ID, now)) {
				return
			}
		}
	}
}

// Store returns the status of a store that is known.
func (c *Cluster) Store(id uint64, now time.Time) *pb.StoreStatus {
	c.now = now
	s := c.stores[id]
	status := &pb.StoreStatus{
		Store:    &pb.Store{Id: s.ID, Address: s.Address, Labels: s.Labels, CapacityBytes: uint64(s.capacity)},
		Replicas: uint64(len(s.replicas)), Leaders: uint64(s.leaders), UsedBytes: uint64(s.size),
	}
	if s.reported {
		status.SilentFor = durationpb.New(now.Sub(s.heard))
	}
	switch {
	case s.Phase == Removed:
		status.State = pb.StoreState_STORE_STATE_REMOVED
	case s.Phase == Draining:
		status.State, status.DrainWaitsFor = pb.StoreState_STORE_STATE_DRAINING, c.drainWaitsFor(s)
	case c.down(s):
		status.State = pb.StoreState_STORE_STATE_DOWN
	case c.up(s):
		status.State = pb.StoreState_STORE_STATE_UP
	default:
		status.State = pb.StoreState_STORE_STATE_DISCONNECTED
	}
	return status
}

// Disputes returns the reports that are held back, oldest first.
func (c *Cluster) Disputes() (disputes []*pb.Dispute) {
	for _, d := range c.disagreements {
		if d.disputed {
			disputes = append(disputes, &pb.Dispute{StoreId: d.from.ID, RegionId: d.report.GetId(), Reason: d.reason})
		}
	}
	return disputes
}

// Moves returns the last moves that ended, and then those in flight.
func (c *Cluster) Moves(now time.Time) []*pb.Move {
	c.now = now
	moves := append([]*pb.Move(nil), c.history...)
	for _, m := range c.moves {
		if m.outcome == inFlight {
			moves = append(moves, c.describe(m))
		}
	}
	return moves
}

func (c *Cluster) describe(m *move) *pb.Move {
	from, to := m.from, m.to
	if m.reason == pb.Reason_REASON_BALANCE_LEADERS {
		from, to = m.leaderAtStart, m.nextLeader
	}
	id := func(s *store) uint64 {
		if s == nil {
			return 0
		}
		return s.ID
	}
	return &pb.Move{
		Id: m.id, RegionId: m.region.id, Reason: m.reason, FromStoreId: id(from), ToStoreId: id(to),
		Step: m.action.step, Outcome: m.outcome, Duration: durationpb.New(c.now.Sub(m.began)),
	}
}
