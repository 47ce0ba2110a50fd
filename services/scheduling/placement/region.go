package placement

import (
	"fmt"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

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
	// reportedIn is inquiry.number as of the peer's last report as the leader. It is
	// here because it fits the padding, and would make a region larger.
	reportedIn uint16
}

func (r *region) weight() int64 { return max(r.size, minWeight) }

func (r *region) keyBytes() int { return len(r.start) + len(r.end) }

// peer returns the region's peer on s, or nil.
func (r *region) peer(s *store) *peer {
	for i := range r.peers {
		if r.peers[i].store == s {
			return &r.peers[i]
		}
	}
	return nil
}

// HearRegion takes a store's report of a region. After an error no region has changed.
func (c *Cluster) HearRegion(from uint64, report *pb.Region, now time.Time) error {
	c.now = now
	if err := checkAlone(from, report); err != nil {
		return err
	}
	s, r := c.stores[from], c.regions.byID[report.GetId()]
	if o := c.objection(r, report); o != nil {
		return c.doubt(s, report, o)
	}
	if d := s.doubts[report.GetId()]; d != nil {
		c.dropDoubt(d)
	}
	if r != nil && r.version != report.GetEpoch().GetVersion() {
		r = nil
	}
	return c.take(s, r, report)
}

// take updates r from its leader's report. If r is nil, the report replaces its rivals.
func (c *Cluster) take(leader *store, r *region, report *pb.Region) error {
	epoch := report.GetEpoch()
	newPeers := r == nil || epoch.GetConfVersion() != r.conf
	if newPeers {
		if err := c.roomForPeers(report); err != nil {
			return err
		}
	}
	if r == nil {
		var err error
		if r, err = c.replaceRange(report); err != nil {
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
			s.replicas, s.inventory.forCount = append(s.replicas, r), 0
		}
	}
	for i := range r.peers {
		p := &r.peers[i]
		if p.lagging = report.Peer(p.ID).GetLagging(); p.store == leader {
			p.reportedIn = c.inquiry.number
		}
	}
	r.conf, r.term, r.size, r.leader = epoch.GetConfVersion(), report.GetLeaderTerm(), int64(report.GetSizeBytes()), leader
	r.tally(+1)
	if r.move != nil {
		c.advance(r.move)
	}
	return nil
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

// replaceRange puts a region with no peers in the place of the report's rivals.
func (c *Cluster) replaceRange(report *pb.Region) (*region, error) {
	r := &region{id: report.GetId(), version: report.GetEpoch().GetVersion(), start: string(report.GetStartKey()), end: string(report.GetEndKey())}
	var replaced []*region
	keyRoom := c.regions.keyRoom
	for other := range c.regions.rivals(report) {
		replaced, keyRoom = append(replaced, other), keyRoom+other.keyBytes()
	}
	switch {
	case len(replaced) == 0 && len(c.regions.byID) >= maxRegions:
		return nil, fmt.Errorf("%w of %d regions", ErrFull, maxRegions)
	case r.keyBytes() > keyRoom:
		return nil, fmt.Errorf("%w of %d MiB for the keys of all regions", ErrFull, maxKeyBytes>>20)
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
