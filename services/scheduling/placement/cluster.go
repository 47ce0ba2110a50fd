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
	// maxKeyBytes limits the total size of all regions' start and end keys. The rest of a region
	// has a bounded size, so maxRegions limits that memory.
	maxKeyBytes = 512 << 20
)

// A Cluster is what one primary knows in one term. It is not safe for concurrent
// use, and the times passed to it must not go back.
type Cluster struct {
	settings      Settings
	began         time.Time
	now           time.Time // the time passed to the current call
	enoughReports bool      // enough reports have arrived to start scheduling

	stores  map[uint64]*store
	ordered []*store // by id
	regions index

	disagreements []*disagreement // oldest first
	inquiry       inquiry

	moves    []*move // in progress, oldest first; ended ones stay until the next round
	lastMove uint64
	history  []*pb.Move
	events   []Event

	patrol patrol
	// Set at the start of each round.
	targets []*store // the stores that can take replicas
	zones   []*zone  // the zones of the targets
	all     zone     // the totals of all targets
}

// New returns the cluster at the start of a term. It has the stored settings and store records, and
// no regions yet.
func New(settings Settings, records []Record, now time.Time) *Cluster {
	c := &Cluster{settings: settings, began: now, now: now, stores: map[uint64]*store{}, regions: newIndex()}
	for _, record := range records {
		c.Apply(record, now)
	}
	return c
}

// Settings returns the settings.
func (c *Cluster) Settings() Settings { return c.settings }

// Configure applies new settings. Call it after they have been stored.
func (c *Cluster) Configure(settings Settings, now time.Time) {
	c.now = now
	for _, s := range c.ordered {
		// Treat the store as if it had just reported. It has been reporting at the old interval,
		// which may be longer than the new DisconnectAfter.
		if c.up(s) && settings.DisconnectAfter < c.settings.DisconnectAfter {
			s.heard = now
		}
	}
	c.settings = settings
}

// Decide runs one scheduling round. It resolves disputed reports, resends overdue commands, gives
// up moves that have timed out, and begins as many new moves as the limits allow, repairs first.
func (c *Cluster) Decide(now time.Time) {
	c.now = now
	c.advanceInquiry()
	for _, s := range c.ordered {
		c.askIfEmpty(s)
		c.requestInventory(s)
	}
	for _, m := range c.moves {
		if m.outcome == inFlight {
			c.advance(m)
		}
	}
	c.prepareRound()
	if c.HeldBack(now) != "" {
		return
	}
	c.patrolRegions()
	if !c.patrol.hasBacklog(upkeep) {
		c.balanceReplicas()
		c.balanceLeaders()
	}
}

// HeldBack says why no move can begin, or returns "".
func (c *Cluster) HeldBack(now time.Time) string {
	if missing := c.MissingReports(now); missing != "" || !c.settings.Paused {
		return missing
	}
	return "scheduling is paused"
}

// MissingReports describes the reports that a new primary is still waiting for. Once enough have
// arrived, it returns "" for the rest of the term. Scheduling on partial reports would mistake
// stores for empty or absent.
func (c *Cluster) MissingReports(now time.Time) string {
	if c.now = now; c.enoughReports {
		return ""
	}
	if missing := c.missingStoreReport(); missing != "" {
		return missing
	}
	// Stop waiting after DownAfter: a region that has lost its quorum has no leader to report it.
	if !c.regions.complete() && now.Sub(c.began) < c.settings.DownAfter {
		return fmt.Sprintf("the %d regions reported to this primary do not yet cover every key", len(c.regions.byID))
	}
	c.enoughReports = true
	return ""
}

// missingStoreReport returns a message that names a store which may be running but has not reported
// in this term. It returns "" if there is no such store.
func (c *Cluster) missingStoreReport() string {
	for _, s := range c.ordered {
		if !s.reported && s.Phase != Removed && c.mayBeRunning(s) {
			return fmt.Sprintf("this primary has not yet heard from store %d", s.ID)
		}
	}
	return ""
}
