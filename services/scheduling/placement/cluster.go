package placement

import (
	"fmt"
	"time"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// The limits of one cluster. Removed stores do not count.
const (
	maxStores  = 2048
	maxRegions = 4 << 20
	// maxKeyBytes limits the start and end keys of all regions together. The rest of
	// a region has a bounded size, which maxRegions limits.
	maxKeyBytes = 512 << 20
)

// A Cluster is what one primary knows in one term. It is not safe for concurrent
// use, and the times passed to it must not go back.
type Cluster struct {
	settings Settings
	began    time.Time
	now      time.Time // of the call in progress
	informed bool      // it has heard enough to schedule

	stores  map[uint64]*store
	ordered []*store // by id
	regions index

	doubts  []*doubt // oldest first
	inquiry inquiry

	moves    []*move // in flight, oldest first; may hold ended ones until the next round
	lastMove uint64
	history  []*pb.Move
	events   []Event

	patrol patrol
	// Set at the start of each round.
	targets []*store // those that can take replicas
	zones   []*zone  // of the targets
	all     zone     // the targets, taken as one
}

// New returns the cluster as a term finds it: what was stored, and no regions.
func New(settings Settings, records []Record, now time.Time) *Cluster {
	c := &Cluster{settings: settings, began: now, now: now, stores: map[uint64]*store{}, regions: newIndex()}
	for _, record := range records {
		c.Apply(record, now)
	}
	return c
}

// Settings returns the settings.
func (c *Cluster) Settings() Settings { return c.settings }

// Configure takes settings that have been stored.
func (c *Cluster) Configure(settings Settings, now time.Time) {
	c.now = now
	for _, s := range c.ordered {
		// It has been reporting at the old interval, which may be longer than the
		// silence that is now allowed.
		if c.up(s) && settings.DisconnectAfter < c.settings.DisconnectAfter {
			s.heard = now
		}
	}
	c.settings = settings
}

// Decide is one round. It settles disputes, sends again or gives up what is overdue,
// and begins whatever moves the limits allow, repairs first.
func (c *Cluster) Decide(now time.Time) {
	c.now = now
	c.inquire()
	for _, s := range c.ordered {
		c.askIfEmpty(s)
		c.requestInventory(s)
	}
	for _, m := range c.moves {
		if m.outcome == inFlight {
			c.advance(m)
		}
	}
	c.survey()
	if c.HeldBack(now) != "" {
		return
	}
	c.patrolRegions()
	if !c.patrol.backlog(upkeep) {
		c.balanceReplicas()
		c.balanceLeaders()
	}
}

// HeldBack says why no move can begin, or returns "".
func (c *Cluster) HeldBack(now time.Time) string {
	if missing := c.Unheard(now); missing != "" || !c.settings.Paused {
		return missing
	}
	return "scheduling is paused"
}

// Unheard says what a new primary has yet to hear, or returns "" from the moment
// that it has heard enough. On part of the picture, stores would look empty or
// absent that are neither.
func (c *Cluster) Unheard(now time.Time) string {
	if c.now = now; c.informed {
		return ""
	}
	if missing := c.unheardStore(); missing != "" {
		return missing
	}
	// A region that has lost its quorum has no leader to report it.
	if !c.regions.complete() && now.Sub(c.began) < c.settings.DownAfter {
		return fmt.Sprintf("the %d regions reported to this primary do not yet cover every key", len(c.regions.byID))
	}
	c.informed = true
	return ""
}

// unheardStore names a store that may be running and has not reported, or returns "".
func (c *Cluster) unheardStore() string {
	for _, s := range c.ordered {
		if !s.reported && s.Phase != Removed && c.live(s) {
			return fmt.Sprintf("this primary has not yet heard from store %d", s.ID)
		}
	}
	return ""
}
