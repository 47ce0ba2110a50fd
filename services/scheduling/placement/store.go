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

// The kinds of refusal. Any other error means that a request is malformed.
var (
	ErrHeld    = errors.New("held by a live store")
	ErrRemoved = errors.New("removed for good")
	ErrUnknown = errors.New("not known")
	ErrFull    = errors.New("the cluster is at its limit")
)

// A Phase is what an administrator has made of a store.
type Phase string

// A store goes through the phases in this order. Only a drain can be taken back.
const (
	Serving  Phase = "serving"
	Draining Phase = "draining"
	Removed  Phase = "removed"
)

// A Record is the part of a store that outlives a term. Its JSON form is stored.
// The cluster proposes records, and changes only when one is applied.
type Record struct {
	ID      uint64            `json:"id,string"`
	Address string            `json:"address"`
	Labels  map[string]string `json:"labels,omitempty"`
	Phase   Phase             `json:"phase"`
	// Down saves the next primary from waiting for the store all over again.
	Down bool `json:"down,omitempty"`
}

type store struct {
	Record
	recorded bool // or else known only as a peer
	zone     string
	capacity float64

	reported bool      // in this term
	heard    time.Time // when it last reported, or was first known of
	// When a move last timed out that it led, and one that it was to receive. Both
	// are suspected, until they complete one.
	failedToLead, failedToTake time.Time
	restUntil                  time.Time // balancing found nothing to take from it

	inventory inventory
	doubts    map[uint64]*doubt // by region

	replicas []*region
	samples  int // how often they have been sampled
	size     int64
	leaders  int

	// As they will be once the moves in flight are done. Set in each round.
	plannedSize    int64
	plannedLeaders int
	moves          int
	stalled        bool  // a copy to it is taking long
	inZone         *zone // only of a target
}

// live means that it may be running: a new primary gives every store time.
func (c *Cluster) live(s *store) bool { return c.now.Sub(s.heard) < c.settings.DisconnectAfter }
func (c *Cluster) up(s *store) bool   { return s.reported && s.Phase != Removed && c.live(s) }

func (c *Cluster) down(s *store) bool {
	return s.Phase == Removed || c.now.Sub(s.heard) >= c.settings.DownAfter
}

// usable means that it may be given replicas.
func (c *Cluster) usable(s *store) bool { return s.Phase == Serving && c.up(s) }

// store returns a store, which is new if nothing has named it before.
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

func (c *Cluster) roomFor(stores int) error {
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

// Apply takes a record that has been stored.
func (c *Cluster) Apply(record Record, now time.Time) {
	c.now = now
	s := c.store(record.ID)
	if record.Down && !s.reported {
		s.heard = time.Time{}
	}
	s.Record, s.recorded, s.zone = record, true, record.Labels["zone"]
	s.inventory.forCount = 0 // A count from an earlier drain does not hold for this one.
}

// Admit returns the record of a store that has described itself, or refuses it.
func (c *Cluster) Admit(described *pb.Store, now time.Time) (Record, error) {
	c.now = now
	if err := described.Validate(); err != nil {
		return Record{}, err
	}
	record := Record{ID: described.GetId(), Address: described.GetAddress(), Labels: described.GetLabels(), Phase: Serving}
	s := c.stores[record.ID]
	switch {
	case s == nil:
		return record, c.roomFor(1)
	case s.Phase == Removed:
		return Record{}, fmt.Errorf("store %d was drained and is %w; start with no data and a new id", s.ID, ErrRemoved)
	case s.Address != "" && s.Address != record.Address && c.live(s):
		return Record{}, fmt.Errorf("store id %d is %w at %s; it is free after %v of silence", s.ID, ErrHeld, s.Address, c.settings.DisconnectAfter)
	}
	record.Phase = s.Phase
	return record, nil
}

// Stored reports whether a record from [Cluster.Admit] needs no write: it differs from
// the stored one at most in Down, which [Cluster.Due] brings up to date.
func (c *Cluster) Stored(record Record) bool {
	s := c.stores[record.ID]
	return s != nil && s.recorded && s.Address == record.Address && maps.Equal(s.Labels, record.Labels)
}

// HearStore takes a sign of life from a store whose record has been applied.
func (c *Cluster) HearStore(id, capacityBytes uint64, now time.Time) {
	s := c.stores[id]
	s.reported, s.heard, s.capacity = true, now, float64(capacityBytes)
}

// Due returns a record that time or reports have changed, if there is one.
func (c *Cluster) Due(now time.Time) (Record, bool) {
	c.now = now
	for _, s := range c.ordered {
		switch {
		case !s.recorded || s.Phase == Removed:
		case s.Phase == Draining && c.drainWaitsFor(s) == "":
			return s.inPhase(Removed), true
		case s.Down != c.down(s):
			record := s.Record
			record.Down = !s.Down
			return record, true
		}
	}
	return Record{}, false
}
