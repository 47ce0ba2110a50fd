package placement

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// The reasons for refusing a request. Any other error means that the request is malformed.
var (
	ErrHeld    = errors.New("held by a live store")
	ErrRemoved = errors.New("removed for good")
	ErrUnknown = errors.New("not known")
	ErrFull    = errors.New("the cluster is at its limit")
)

// A Phase is the administrative state of a store.
type Phase string

// A store goes through the phases in this order. The only way back is from Draining to Serving.
const (
	Serving  Phase = "serving"
	Draining Phase = "draining"
	Removed  Phase = "removed"
)

// A Record is the part of a store's state that is kept in etcd, as JSON. Methods that return a
// Record do not change the Cluster. The caller first writes the record to etcd, and then passes it
// to Apply.
type Record struct {
	ID      uint64            `json:"id,string"`
	Address string            `json:"address"`
	Labels  map[string]string `json:"labels,omitempty"`
	Phase   Phase             `json:"phase"`
	// Down is stored so that the next primary does not wait DownAfter for the store again.
	Down bool `json:"down,omitempty"`
}

type store struct {
	Record
	recorded bool // false if it is known only as a region's peer
	zone     string
	capacity float64

	reported bool      // it has reported in this term
	heard    time.Time // when it last reported, or first became known
	// When a move last timed out with this store as the leader, and as the target. Each is cleared
	// when the store completes a move in that role.
	timedOutAsLeader, timedOutAsTarget time.Time
	skipUntil                          time.Time // balancing skips it as a source until then

	inventory     inventory
	disagreements map[uint64]*disagreement // by region

	replicas []*region
	samples  int // how often replicas has been sampled
	size     int64
	leaders  int

	// The totals as they will be once the moves in progress are done. Set in each round.
	plannedSize    int64
	plannedLeaders int
	moves          int
	stalled        bool  // a move to it has run for DisconnectAfter or longer
	zoneTotals     *zone // set only if the store is in Cluster.targets
}

// mayBeRunning is true for a store that has reported recently. It is also true for one that has not
// reported yet, because a new primary gives every store DisconnectAfter to do so.
func (c *Cluster) mayBeRunning(s *store) bool { return c.now.Sub(s.heard) < c.settings.DisconnectAfter }

// up reports whether s is known to be running: it has reported to this primary, and recently.
func (c *Cluster) up(s *store) bool { return s.reported && s.Phase != Removed && c.mayBeRunning(s) }

// down reports whether the replicas on s count as lost, and must be replaced.
func (c *Cluster) down(s *store) bool {
	return s.Phase == Removed || c.now.Sub(s.heard) >= c.settings.DownAfter
}

// usable reports whether s may be given replicas.
func (c *Cluster) usable(s *store) bool { return s.Phase == Serving && c.up(s) }

// store returns the store with this id, and creates it if it is not known yet.
func (c *Cluster) store(id uint64) *store {
	s := c.stores[id]
	if s == nil {
		s = &store{Record: Record{ID: id, Phase: Serving}, heard: c.now}
		c.stores[id] = s
		c.ordered = slices.Insert(c.ordered, c.position(id), s)
	}
	return s
}

// position returns the index in c.ordered of the first store with at least this id.
func (c *Cluster) position(id uint64) int {
	at, _ := slices.BinarySearchFunc(c.ordered, id, func(s *store, id uint64) int { return cmp.Compare(s.ID, id) })
	return at
}

func (c *Cluster) checkStoreLimit(stores int) error {
	for _, s := range c.ordered {
		if s.Phase != Removed {
			stores++
		}
	}
	if stores > maxStores {
		return fmt.Errorf("%w of %d stores", ErrFull, maxStores)
	}
	return nil
}

// Apply updates a store from a record. Call it after the record has been stored.
func (c *Cluster) Apply(record Record, now time.Time) {
	c.now = now
	s := c.store(record.ID)
	if record.Down && !s.reported {
		s.heard = time.Time{}
	}
	s.Record, s.recorded, s.zone = record, true, record.Labels["zone"]
	s.inventory.countRequest = 0 // A count from an earlier drain is not valid for this one.
}

// Admit checks the description that a store has sent of itself. It returns the record to store, or
// an error if the store is refused.
func (c *Cluster) Admit(described *pb.Store, now time.Time) (Record, error) {
	c.now = now
	if err := described.Validate(); err != nil {
		return Record{}, err
	}
	record := Record{ID: described.GetId(), Address: described.GetAddress(), Labels: described.GetLabels(), Phase: Serving}
	s := c.stores[record.ID]
	switch {
	case s == nil:
		return record, c.checkStoreLimit(1)
	case s.Phase == Removed:
		return Record{}, fmt.Errorf("store %d was drained and is %w; start with no data and a new id", s.ID, ErrRemoved)
	case s.Address != "" && s.Address != record.Address && c.mayBeRunning(s):
		return Record{}, fmt.Errorf("store id %d is %w at %s; the id becomes free once that store has been silent for %v", s.ID, ErrHeld, s.Address, c.settings.DisconnectAfter)
	}
	record.Phase = s.Phase
	return record, nil
}

// IsStored reports whether a record from [Cluster.Admit] is in etcd already, and so needs no write.
// It ignores Down, which [Cluster.NextRecordToSave] brings up to date.
func (c *Cluster) IsStored(record Record) bool {
	s := c.stores[record.ID]
	return s != nil && s.recorded && s.Address == record.Address && maps.Equal(s.Labels, record.Labels)
}

// HearStore records a heartbeat from a store. The store's record must have been applied.
func (c *Cluster) HearStore(id, capacityBytes uint64, now time.Time) {
	s := c.stores[id]
	s.reported, s.heard, s.capacity = true, now, float64(capacityBytes)
}

// NextRecordToSave returns a record that needs to be stored, if there is one: a store has gone
// down, has come back, or has finished draining.
func (c *Cluster) NextRecordToSave(now time.Time) (Record, bool) {
	c.now = now
	for _, s := range c.ordered {
		switch {
		case !s.recorded || s.Phase == Removed:
		case s.Phase == Draining && c.drainWaitsFor(s) == "":
			return s.recordInPhase(Removed), true
		case s.Down != c.down(s):
			record := s.Record
			record.Down = !s.Down
			return record, true
		}
	}
	return Record{}, false
}
