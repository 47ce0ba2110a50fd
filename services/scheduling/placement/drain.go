package placement

import (
	"fmt"
	"time"
)

// Drain returns the record that begins or cancels a drain.
func (c *Cluster) Drain(id uint64, cancel bool, now time.Time) (Record, error) {
	c.now = now
	s := c.stores[id]
	switch {
	case s == nil:
		return Record{}, fmt.Errorf("store %d is %w", id, ErrUnknown)
	case s.Phase == Removed && cancel:
		return Record{}, fmt.Errorf("store %d is %w", id, ErrRemoved)
	case cancel:
		return s.recordInPhase(Serving), nil
	case s.Phase != Serving:
		return s.Record, nil
	}
	others := 0
	for _, other := range c.ordered {
		if other != s && other.recorded && other.Phase == Serving && !c.down(other) {
			others++
		}
	}
	if others < c.settings.Replicas {
		return Record{}, fmt.Errorf("draining store %d would leave %d stores for %d replicas; add a store first", id, others, c.settings.Replicas)
	}
	return s.recordInPhase(Draining), nil
}

func (s *store) recordInPhase(phase Phase) Record {
	record := s.Record
	record.Phase = phase
	return record
}

// RemoveGone returns the record that removes a draining store, once an administrator has declared
// that the store has stopped permanently. The store then need not confirm that it is empty. Every
// other condition for removal still applies.
func (c *Cluster) RemoveGone(id uint64, now time.Time) (Record, error) {
	c.now = now
	s := c.stores[id]
	switch {
	case s == nil:
		return Record{}, fmt.Errorf("store %d is %w", id, ErrUnknown)
	case s.Phase == Removed:
		return s.Record, nil
	case s.Phase != Draining:
		return Record{}, fmt.Errorf("store %d is not draining: drain it first", id)
	case c.mayBeRunning(s):
		return Record{}, fmt.Errorf("store %d may be running: it has not been silent for %v", id, c.settings.DisconnectAfter)
	}
	if reason := c.whyNotProvenEmpty(s); reason != "" {
		return Record{}, fmt.Errorf("store %d cannot be removed yet: %s", id, reason)
	}
	// Without the store's own count, the region map is the only evidence, so it must be undisputed.
	if disputes := len(c.Disputes()); disputes > 0 {
		return Record{}, fmt.Errorf("store %d cannot be removed yet: %d reports of regions are disputed", id, disputes)
	}
	if c.RegionCount() == 0 && now.Sub(c.began) < c.settings.DisconnectAfter {
		return Record{}, fmt.Errorf("store %d cannot be removed yet: this primary is new, and has heard of no region", id)
	}
	return s.recordInPhase(Removed), nil
}

// whyNotProvenEmpty says why the reports do not show that s is empty, or returns "".
func (c *Cluster) whyNotProvenEmpty(s *store) string {
	if len(s.replicas) > 0 {
		return fmt.Sprintf("it still has %d replicas", len(s.replicas))
	}
	if missing := c.missingStoreReport(); missing != "" {
		return missing
	}
	// Require the regions to cover every key, unless there are no regions at all.
	if c.RegionCount() > 0 && !c.regions.complete() {
		return "the reported regions do not cover every key, so one that is missing may have a peer on it"
	}
	for _, d := range c.disagreements {
		if d.report.Peer(s.ID) != nil {
			return fmt.Sprintf("store %d reported that region %d has a peer on it; that report conflicts with others, and has yet to be checked", d.from.ID, d.report.GetId())
		}
	}
	return ""
}

// askIfEmpty asks a draining store to count its replicas once the region map shows none on it. It
// asks again every report interval while the store still counts some.
func (c *Cluster) askIfEmpty(s *store) {
	switch v := &s.inventory; {
	case s.Phase != Draining || !c.up(s) || v.unsupported || c.whyNotProvenEmpty(s) != "":
		v.countRequest = 0
	case v.countRequest == 0:
		v.countRequest = v.ask()
	case v.answered == v.asked && c.now.Sub(v.sent) >= c.settings.Interval():
		v.ask()
	}
}

// drainWaitsFor says why a draining store cannot be removed, or returns "". The region map can be
// wrong or incomplete, so the store itself must also confirm that it is empty.
func (c *Cluster) drainWaitsFor(s *store) string {
	if reason := c.whyNotProvenEmpty(s); reason != "" {
		return reason
	}
	switch v := &s.inventory; {
	case !c.up(s):
		return fmt.Sprintf("it is silent, so it cannot confirm that it is empty; start it, or if it is gone for good, run: tenure drain %d --gone", s.ID)
	case v.unsupported || (v.countAnswered() && v.replicas == nil):
		return fmt.Sprintf("it does not count its replicas, so it cannot confirm that it is empty; check that it is, stop it, and run: tenure drain %d --gone", s.ID)
	case !v.countAnswered():
		return "it has yet to confirm that it is empty"
	case *v.replicas > 0:
		return fmt.Sprintf("it counts %d replicas, although no reported region has a peer on it", *v.replicas)
	default:
		return ""
	}
}
