package placement

import (
	"fmt"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// minWeight is the smallest size that a region counts as, so that empty regions are balanced too.
const minWeight = 1 << 20

type region struct {
	id                  uint64
	version, conf, term uint64
	size                int64
	start, end          string
	leader              *store
	move                *move
	peers               []peer
	inline              [4]peer // backs peers if there are at most 4, which saves a cache miss in scans
}

type peer struct {
	*store
	slot             int32 // the region's index in store.replicas
	learner, lagging bool
	// reportedInInquiry is set to the latest inquiry's number whenever this peer, as the leader,
	// reports the region. The field belongs in region, but it would make that struct larger, while
	// here it fits in the padding.
	reportedInInquiry uint16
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

// HearRegion processes a store's report of a region. If it returns an error, no region has changed.
func (c *Cluster) HearRegion(from uint64, report *pb.Region, now time.Time) error {
	c.now = now
	if err := validateReport(from, report); err != nil {
		return err
	}
	s, r := c.stores[from], c.regions.byID[report.GetId()]
	if o := c.findObjection(r, report); o != nil {
		return c.recordDisagreement(s, report, o)
	}
	if d := s.disagreements[report.GetId()]; d != nil {
		c.dropDisagreement(d)
	}
	if r != nil && r.version != report.GetEpoch().GetVersion() {
		r = nil
	}
	return c.accept(s, r, report)
}

// accept updates r from its leader's report. If r is nil, the report becomes a new region, and
// replaces those that it overlaps or shares an id with.
func (c *Cluster) accept(leader *store, r *region, report *pb.Region) error {
	epoch := report.GetEpoch()
	newPeers := r == nil || epoch.GetConfVersion() != r.conf
	if newPeers {
		if err := c.checkStoreLimitForPeers(report); err != nil {
			return err
		}
	}
	if r == nil {
		var err error
		if r, err = c.replaceRange(report); err != nil {
			return err
		}
	}

	if m := r.move; m != nil && newPeers && !m.explainsConfChange(report) {
		c.end(m, pb.Outcome_OUTCOME_EPOCH_CHANGED)
	}
	r.addToTotals(-1)
	if newPeers {
		r.unlink()
		for _, p := range report.GetPeers() {
			s := c.store(p.GetStoreId())
			r.peers = append(r.peers, peer{store: s, slot: int32(len(s.replicas)), learner: p.GetLearner()})
			s.replicas, s.inventory.countRequest = append(s.replicas, r), 0
		}
	}
	for i := range r.peers {
		p := &r.peers[i]
		if p.lagging = report.Peer(p.ID).GetLagging(); p.store == leader {
			p.reportedInInquiry = c.inquiry.number
		}
	}
	r.conf, r.term, r.size, r.leader = epoch.GetConfVersion(), report.GetLeaderTerm(), int64(report.GetSizeBytes()), leader
	r.addToTotals(+1)
	if r.move != nil {
		c.advance(r.move)
	}
	return nil
}

func (c *Cluster) checkStoreLimitForPeers(report *pb.Region) error {
	unknown := 0
	for _, p := range report.GetPeers() {
		if c.stores[p.GetStoreId()] == nil {
			unknown++
		}
	}
	if unknown == 0 {
		return nil
	}
	return c.checkStoreLimit(unknown)
}

// replaceRange removes the regions that the report replaces, and adds a new region with no peers
// yet.
func (c *Cluster) replaceRange(report *pb.Region) (*region, error) {
	r := &region{id: report.GetId(), version: report.GetEpoch().GetVersion(), start: string(report.GetStartKey()), end: string(report.GetEndKey())}
	var replaced []*region
	keyBytesLeft := c.regions.keyBytesLeft
	for other := range c.regions.replacedBy(report) {
		replaced, keyBytesLeft = append(replaced, other), keyBytesLeft+other.keyBytes()
	}
	switch {
	case len(replaced) == 0 && len(c.regions.byID) >= maxRegions:
		return nil, fmt.Errorf("%w of %d regions", ErrFull, maxRegions)
	case r.keyBytes() > keyBytesLeft:
		return nil, fmt.Errorf("%w of %d MiB for the keys of all regions", ErrFull, maxKeyBytes>>20)
	}
	for _, other := range replaced {
		if other.move != nil {
			c.end(other.move, pb.Outcome_OUTCOME_EPOCH_CHANGED)
		}
		other.addToTotals(-1)
		other.unlink()
		c.regions.remove(other)
	}
	c.regions.add(r)
	return r, nil
}

// addToTotals adds r to its stores' size and leader totals if sign is +1, and subtracts it if sign
// is -1.
func (r *region) addToTotals(sign int) {
	for _, p := range r.peers {
		p.size += int64(sign) * r.weight()
		if p.store == r.leader {
			p.leaders += sign
		}
	}
}

// unlink removes r from its stores' replica lists, and clears its peers.
func (r *region) unlink() {
	for _, p := range r.peers {
		end := len(p.replicas) - 1
		last := p.replicas[end]
		p.replicas[p.slot], last.peer(p.store).slot = last, p.slot
		p.replicas = slices.Delete(p.replicas, end, end+1)
	}
	r.peers = r.inline[:0]
}
