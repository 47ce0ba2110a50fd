package placement

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// ErrStale means that a report is older than what is known. That is no fault of
// the store's: reports from an old and a new leader can cross.
var ErrStale = errors.New("the report is out of date")

// minWeight makes empty regions count for something in balancing.
const minWeight = 1 << 20

type region struct {
	id                  uint64
	version, conf, term uint64
	size                int64
	start, end          string
	leader              *store
	move                *move
	peers               []peer
	inline              [4]peer // backs peers while they fit, which saves the patrol a cache miss
}

type peer struct {
	*store
	slot             int32 // the region's index in store.replicas
	learner, lagging bool
}

func (r *region) weight() int64 { return max(r.size, minWeight) }

// peer returns the region's peer on s, or nil.
func (r *region) peer(s *store) *peer {
	for i := range r.peers {
		if r.peers[i].store == s {
			return &r.peers[i]
		}
	}
	return nil
}

// HearRegion takes a store's report of a region. After an error nothing has changed.
func (c *Cluster) HearRegion(from uint64, report *pb.Region, now time.Time) error {
	c.now = now
	if err := report.Validate(); err != nil {
		return err
	}
	if report.GetLeaderStoreId() != from {
		return fmt.Errorf("store %d reported it, but the leader is store %d", from, report.GetLeaderStoreId())
	}
	r, epoch := c.regions.byID[report.GetId()], report.GetEpoch()
	if r != nil {
		if err := r.checkSuccessor(report); err != nil {
			return err
		}
	}
	newRange := r == nil || epoch.GetVersion() != r.version
	newPeers := newRange || epoch.GetConfVersion() != r.conf
	if newPeers {
		if err := c.roomForPeers(report); err != nil {
			return err
		}
	}
	if newRange {
		var err error
		if r, err = c.replaceRange(r, report); err != nil {
			return err
		}
	}

	if m := r.move; m != nil && newPeers && !m.explains(report) {
		c.end(m, pb.Outcome_OUTCOME_EPOCH_CHANGED)
	}
	r.tally(-1)
	if newPeers {
		r.unlink()
		for _, p := range report.GetPeers() {
			s := c.store(p.GetStoreId())
			r.peers = append(r.peers, peer{store: s, slot: int32(len(s.replicas)), learner: p.GetLearner()})
			s.replicas = append(s.replicas, r)
		}
	}
	for i := range r.peers {
		r.peers[i].lagging = report.Peer(r.peers[i].ID).GetLagging()
	}
	r.conf, r.term, r.size, r.leader = epoch.GetConfVersion(), report.GetLeaderTerm(), int64(report.GetSizeBytes()), c.stores[from]
	r.tally(+1)
	if r.move != nil {
		c.advance(r.move)
	}
	return nil
}

// checkSuccessor refuses a report that cannot have come after r.
func (r *region) checkSuccessor(report *pb.Region) error {
	version, conf, term := report.GetEpoch().GetVersion(), report.GetEpoch().GetConfVersion(), report.GetLeaderTerm()
	differs := func(p peer) bool {
		reported := report.Peer(p.ID)
		return reported == nil || reported.GetLearner() != p.learner
	}
	switch {
	case version < r.version || conf < r.conf || term < r.term:
		return ErrStale
	case version == r.version && (string(report.GetStartKey()) != r.start || string(report.GetEndKey()) != r.end):
		return fmt.Errorf("its range changed, but its version is still %d", version)
	case conf == r.conf && (len(report.GetPeers()) != len(r.peers) || slices.ContainsFunc(r.peers, differs)):
		return fmt.Errorf("its peers changed, but its conf_version is still %d", conf)
	case term == r.term && report.GetLeaderStoreId() != r.leader.ID:
		return fmt.Errorf("its leader changed, but its leader_term is still %d", term)
	default:
		return nil
	}
}

func (c *Cluster) roomForPeers(report *pb.Region) error {
	unknown := 0
	for _, p := range report.GetPeers() {
		if c.stores[p.GetStoreId()] == nil {
			unknown++
		}
	}
	if unknown == 0 {
		return nil
	}
	return c.roomFor(unknown)
}

// replaceRange puts an empty region in the place of old, which may be nil, and of
// all that the report overlaps.
func (c *Cluster) replaceRange(old *region, report *pb.Region) (*region, error) {
	r := &region{id: report.GetId(), version: report.GetEpoch().GetVersion(), start: string(report.GetStartKey()), end: string(report.GetEndKey())}
	var replaced []*region
	if old != nil {
		replaced = append(replaced, old)
	}
	for other := range c.regions.from(r.start) {
		if r.end != "" && other.start >= r.end {
			break
		}
		switch {
		case other.version > r.version:
			return nil, ErrStale
		case other.version == r.version:
			return nil, fmt.Errorf("it overlaps region %d, which also has version %d", other.id, r.version)
		case other != old:
			replaced = append(replaced, other)
		}
	}
	if len(replaced) == 0 && len(c.regions.byID) >= maxRegions {
		return nil, fmt.Errorf("%w of %d regions", ErrFull, maxRegions)
	}
	for _, other := range replaced {
		if other.move != nil {
			c.end(other.move, pb.Outcome_OUTCOME_EPOCH_CHANGED)
		}
		other.tally(-1)
		other.unlink()
		c.regions.remove(other)
	}
	c.regions.add(r)
	return r, nil
}

// tally adds r to its stores' sums, or takes it out.
func (r *region) tally(sign int) {
	for _, p := range r.peers {
		p.size += int64(sign) * r.weight()
		if p.store == r.leader {
			p.leaders += sign
		}
	}
}

// unlink leaves r with no peers.
func (r *region) unlink() {
	for _, p := range r.peers {
		end := len(p.replicas) - 1
		last := p.replicas[end]
		p.replicas[p.slot], last.peer(p.store).slot = last, p.slot
		p.replicas = slices.Delete(p.replicas, end, end+1)
	}
	r.peers = r.inline[:0]
}
