package placement

import (
	"slices"
	"time"
)

// An inquiry resolves disagreements by asking stores to report their regions again. Comparing
// epochs is not enough, because a wrong report can carry any epoch. What a leader reports after
// being asked is known to be current.
type inquiry struct {
	// number grows with each inquiry. It may wrap, since only equality matters.
	number uint16
	open   bool
	began  time.Time
	// full means that every store is asked, which happens if any disagreement is disputed.
	// Otherwise only the stores with a disagreement are asked, to see whether they repeat their
	// reports.
	full bool
	// nextFull is the earliest time for the next full inquiry. Each costs a report of every region.
	nextFull time.Time
	// overflowed means that a disagreement was not remembered because of the limits.
	overflowed bool
}

// A Verdict counts what an inquiry did with the disputed reports: accepted them (Taken), forgot
// them (Withdrawn), or kept holding them back (Held).
type Verdict struct{ Taken, Withdrawn, Held int }

// advanceInquiry opens an inquiry when a disagreement is due. It closes the inquiry when the stores
// have answered or the time is up.
func (c *Cluster) advanceInquiry() {
	q := &c.inquiry
	if q.open {
		awaited := func(s *store) bool { return c.up(s) && !s.inventory.regionsAnswered() }
		if !slices.ContainsFunc(c.ordered, awaited) || c.now.Sub(q.began) >= 2*c.settings.DisconnectAfter {
			q.open = false
			c.resolveDisagreements()
		}
		return
	}
	if !slices.ContainsFunc(c.disagreements, func(d *disagreement) bool { return !c.now.Before(d.due) }) {
		return
	}
	if q.full = slices.ContainsFunc(c.disagreements, func(d *disagreement) bool { return d.disputed }); q.full {
		if c.now.Before(q.nextFull) {
			return
		}
		q.nextFull = c.now.Add(c.settings.DisconnectAfter)
	}
	q.number, q.open, q.began = q.number+1, true, c.now
	for _, d := range c.disagreements {
		d.inInquiry, d.repeated = true, false
	}
	for _, s := range c.ordered {
		if q.full || len(s.disagreements) > 0 {
			s.inventory.askForRegions()
		}
	}
}

func (c *Cluster) resolveDisagreements() {
	var verdict Verdict
	outnumbered := c.outnumbered()
	for _, d := range slices.Clone(c.disagreements) {
		if !d.inInquiry {
			continue
		}
		d.inInquiry, d.due = false, c.now.Add(3*c.settings.DisconnectAfter)
		switch {
		case !c.up(d.from), !d.repeated && d.from.inventory.regionsAnswered():
			c.dropDisagreement(d)
			verdict.Withdrawn += boolToInt(d.disputed)
		case !d.repeated:
			verdict.Held += boolToInt(d.disputed)
		case !c.inquiry.full:
			c.dispute(d)
		case c.mayAccept(d, outnumbered) && c.accept(d.from, nil, d.report) == nil:
			c.dropDisagreement(d)
			verdict.Taken++
		default:
			d.disputed = true
			verdict.Held++
		}
	}
	if verdict != (Verdict{}) {
		c.events = append(c.events, Event{Verdict: new(verdict)})
	}
	// The regions that were just replaced were wrong, and may have caused correct reports to be
	// dropped without being remembered. So ask every store to report again.
	if verdict.Taken > 0 && (c.inquiry.overflowed || !c.regions.complete()) {
		c.inquiry.overflowed = false
		for _, s := range c.ordered {
			s.inventory.askForRegions()
		}
	}
}

// mayAccept reports whether d's report, which its store has repeated, can be accepted: every region
// that it would replace must be outnumbered by conflicting reports, or no longer reported by its
// leader.
func (c *Cluster) mayAccept(d *disagreement, outnumbered map[*region]bool) bool {
	for r := range c.regions.replacedBy(d.report) {
		if !outnumbered[r] && !c.noLongerReported(r, d) {
			return false
		}
	}
	return true
}

// noLongerReported reports whether r's leader, when asked to report again, left r out or reported
// it without a quorum. If the leader has not answered, the result depends on how long it has been
// silent.
func (c *Cluster) noLongerReported(r *region, against *disagreement) bool {
	switch {
	case r.peer(r.leader).reportedInInquiry == c.inquiry.number:
		return !hasQuorum(r.message())
	case r.leader.inventory.regionsAnswered():
		return true
	case against.kind == implausible:
		// Do not accept an implausible report just because some stores are briefly silent.
		return c.down(r.leader)
	default:
		// DisconnectAfter of silence is enough. If the region still existed and had a quorum, it
		// would have elected another leader in that time.
		return !c.mayBeRunning(r.leader)
	}
}

// outnumbered returns the regions that may be replaced even if their leaders keep reporting them.
// Each of them conflicts with more than maxReplaced reports, from at least two stores. This happens
// when a wrong report that covers all keys is the first to reach a new primary.
func (c *Cluster) outnumbered() map[*region]bool {
	against, outnumbered := map[*region][]*store{}, map[*region]bool{}
	for _, d := range c.disagreements {
		if d.inInquiry && d.repeated {
			against[d.existing] = append(against[d.existing], d.from)
		}
	}
	for r, stores := range against {
		outnumbered[r] = len(stores) > maxReplaced && len(slices.Compact(stores)) > 1
	}
	return outnumbered
}
