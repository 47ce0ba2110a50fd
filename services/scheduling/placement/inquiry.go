package placement

import (
	"slices"
	"time"
)

// An inquiry settles doubts by asking stores to report their regions again. Epochs
// cannot settle them, because a wrong report can carry any epoch. What a leader says
// after it was asked can.
type inquiry struct {
	// number grows with each inquiry. It may wrap, since only equality matters.
	number uint16
	open   bool
	began  time.Time
	// full means that every store is asked. Otherwise no doubt is disputed, and only
	// their stores are asked whether they still say the same.
	full bool
	// nextFull spaces out the full inquiries, each of which costs a report of every region.
	nextFull time.Time
	// overflowed means that there was no room for a doubt.
	overflowed bool
}

// A Verdict counts what an inquiry made of the disputed reports.
type Verdict struct{ Taken, Withdrawn, Held int }

// inquire opens an inquiry when a doubt is due, and closes it when the stores have
// answered or have had their time.
func (c *Cluster) inquire() {
	q := &c.inquiry
	if q.open {
		awaited := func(s *store) bool { return c.up(s) && !s.inventory.regionsHeard() }
		if !slices.ContainsFunc(c.ordered, awaited) || c.now.Sub(q.began) >= 2*c.settings.DisconnectAfter {
			q.open = false
			c.settleDoubts()
		}
		return
	}
	if !slices.ContainsFunc(c.doubts, func(d *doubt) bool { return !c.now.Before(d.due) }) {
		return
	}
	if q.full = slices.ContainsFunc(c.doubts, func(d *doubt) bool { return d.disputed }); q.full {
		if c.now.Before(q.nextFull) {
			return
		}
		q.nextFull = c.now.Add(c.settings.DisconnectAfter)
	}
	q.number, q.open, q.began = q.number+1, true, c.now
	for _, d := range c.doubts {
		d.examined, d.repeated = true, false
	}
	for _, s := range c.ordered {
		if q.full || len(s.doubts) > 0 {
			s.inventory.askForRegions()
		}
	}
}

func (c *Cluster) settleDoubts() {
	var verdict Verdict
	outvoted := c.outvoted()
	for _, d := range slices.Clone(c.doubts) {
		if !d.examined {
			continue
		}
		d.examined, d.due = false, c.now.Add(3*c.settings.DisconnectAfter)
		switch {
		case !c.up(d.from), !d.repeated && d.from.inventory.regionsHeard():
			c.dropDoubt(d)
			verdict.Withdrawn += rank(d.disputed)
		case !d.repeated:
			verdict.Held += rank(d.disputed)
		case !c.inquiry.full:
			c.dispute(d)
		case c.prevails(d, outvoted) && c.take(d.from, nil, d.report) == nil:
			c.dropDoubt(d)
			verdict.Taken++
		default:
			d.disputed = true
			verdict.Held++
		}
	}
	if verdict != (Verdict{}) {
		c.events = append(c.events, Event{Verdict: new(verdict)})
	}
	// The regions that are gone may have kept out more reports than were remembered.
	if verdict.Taken > 0 && (c.inquiry.overflowed || !c.regions.complete()) {
		c.inquiry.overflowed = false
		for _, s := range c.ordered {
			s.inventory.askForRegions()
		}
	}
}

// prevails reports whether nothing stands against a report that its store has repeated.
func (c *Cluster) prevails(d *doubt, outvoted map[*region]bool) bool {
	for r := range c.regions.rivals(d.report) {
		if !outvoted[r] && !c.abandoned(r, d) {
			return false
		}
	}
	return true
}

// abandoned reports whether r's leader was asked, and no longer says that it leads a
// quorum of r.
func (c *Cluster) abandoned(r *region, against *doubt) bool {
	switch {
	case r.peer(r.leader).reportedIn == c.inquiry.number:
		return !hasQuorum(r.message())
	case r.leader.inventory.regionsHeard():
		return true
	case against.kind == implausible:
		// An unlikely report does not get in because some stores are briefly away.
		return c.down(r.leader)
	default:
		// A region that exists and has a quorum would have elected another leader by now.
		return !c.live(r.leader)
	}
}

// outvoted returns the regions that give way even if their leaders insist on them: each
// stands against more regions than one report may replace, led by two stores or more.
// That is how a report over all keys looks when it reached a new primary first.
func (c *Cluster) outvoted() map[*region]bool {
	against, outvoted := map[*region][]*store{}, map[*region]bool{}
	for _, d := range c.doubts {
		if d.examined && d.repeated {
			against[d.rival] = append(against[d.rival], d.from)
		}
	}
	for r, stores := range against {
		outvoted[r] = len(stores) > maxReplaced && len(slices.Compact(stores)) > 1
	}
	return outvoted
}
