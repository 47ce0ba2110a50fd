package report

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/traces"
)

// A story is what one run's spans say about who held what, and when.
type story struct {
	load.Interval // the part of the run that is drawn
	items         []item
	// notes are the observations that the race recorded.
	notes []traces.Event
}

// An item is a period or a moment in a swimlane.
type item struct {
	load.Interval
	// lane is the name of a process, or of a holder that the race itself reported.
	lane string
	kind string // one of kinds
	// title is shown on hovering. For a hold, it is the key that was held.
	title string
	// row is the kind of name that was held, such as "primary" or "address".
	row string
}

// kinds lists the kinds of item, from back to front. A "hold" is a period in which a process
// believed that it held a name, and an "overlap" is a part of it in which another believed so too.
var kinds = []string{"life", "hold", "overlap", "frozen", "kill", "refusal"}

func (t *story) add(lane, kind, title, row string, from, to time.Time) {
	t.items = append(t.items, item{load.Interval{From: from, To: to}, lane, kind, title, row})
}

// newStory reads the spans of one run. side names its root span: "unguarded" or "guarded".
func newStory(all traces.Spans, side string) *story {
	t := &story{}
	all = slices.SortedStableFunc(slices.Values(all), func(a, b traces.Span) int { return a.Start.Compare(b.Start) })
	i := slices.IndexFunc(all, func(s traces.Span) bool { return s.Name == side })
	if i < 0 {
		return t
	}
	root := all[i]
	t.From, t.To = root.Start, root.End
	for _, e := range root.Events {
		switch e.Name {
		case "begin":
			t.From = e.Time
		case "end":
			t.To = e.Time
		default:
			t.notes = append(t.notes, e)
		}
	}
	for _, s := range all {
		switch process, ok := ancestry(all, s, root.ID); {
		case !ok:
		case s.Name == "hold":
			t.add(s.Attrs["holder"], "hold", s.Attrs["key"], s.Attrs["key"], s.Start, s.End)
		case s.Name == "process":
			t.addProcess(s)
		case s.Name == "scheduling.obey" && len(s.Events) > 0:
			t.addRefusals("store", s)
		case process.ID == "":
			t.addRefusals("reader", s)
			t.add("reader", "life", "reader runs", "", s.Start, s.End)
		default:
			t.addRefusals(process.Attrs["name"], s)
			t.addHold(all, s, process)
		}
	}
	t.addOverlaps()
	slices.SortStableFunc(t.items, func(a, b item) int { return slices.Index(kinds, a.kind) - slices.Index(kinds, b.kind) })
	return t
}

// ancestry reports whether s descends from root, and returns the span of the process that made s.
func ancestry(all traces.Spans, s traces.Span, root string) (process traces.Span, below bool) {
	for s = all.ParentOf(s); s.ID != "" && s.ID != root; s = all.ParentOf(s) {
		if s.Name == "process" {
			process = s
		}
	}
	return process, s.ID == root
}

// nextSignal returns when a process first got a signal after a time, or else when it was seen to exit.
func nextSignal(process traces.Span, signal string, after time.Time) time.Time {
	for _, e := range process.Events {
		if e.Attrs["signal"] == signal && e.Time.After(after) {
			return e.Time
		}
	}
	return process.End
}

func (t *story) addProcess(process traces.Span) {
	name := process.Attrs["name"]
	t.add(name, "life", name+" runs", "", process.Start, nextSignal(process, "SIGKILL", process.Start))
	for _, e := range process.Events {
		switch e.Attrs["signal"] {
		case "SIGSTOP":
			t.add(name, "frozen", name+" is frozen", "", e.Time, nextSignal(process, "SIGCONT", e.Time))
		case "SIGKILL":
			t.add(name, "kill", name+" is killed", "", e.Time, e.Time)
		}
	}
}

func (t *story) addRefusals(lane string, s traces.Span) {
	for _, e := range s.Events {
		if title := e.Name; strings.HasSuffix(e.Name, ".refused") {
			for _, key := range slices.Sorted(maps.Keys(e.Attrs)) {
				title += fmt.Sprintf("\n%s: %s", key, e.Attrs[key])
			}
			t.add(lane, "refusal", title, "", e.Time, e.Time)
		}
	}
}

// addHold adds a hold if s is a term, or the winning of a term or an address.
func (t *story) addHold(all traces.Spans, s, process traces.Span) {
	lane, key, until := process.Attrs["name"], s.Attrs["key"], nextSignal(process, "SIGKILL", process.Start)
	switch {
	case s.Name == "election.term" || s.Name == "candidate.term" || s.Name == "shard.tenure":
		t.add(lane, "hold", key, "primary", s.Start, s.End)
	case s.Name == "election.campaign" && s.Attrs["outcome"] == "won":
		// A killed process never exports its term's span, so the campaign stands in for it.
		if !slices.ContainsFunc(all, func(term traces.Span) bool { return term.Parent == s.ID && term.Name == "election.term" }) {
			t.add(lane, "hold", key, "primary", s.End, until)
		}
	case s.Name == "claim.acquire" && s.Attrs["outcome"] == "acquired" && path.Base(path.Dir(key)) == "instances":
		// A process registers again only after it has seen that it lost the address.
		if i := slices.IndexFunc(all, func(next traces.Span) bool {
			return next.Parent == s.Parent && next.Attrs["key"] == key && next.Start.After(s.End)
		}); i >= 0 {
			until = all[i].Start
		}
		t.add(lane, "hold", key, "address", s.End, until)
	}
}

func (t *story) addOverlaps() {
	holds := slices.DeleteFunc(slices.Clone(t.items), func(it item) bool { return it.kind != "hold" })
	for i, a := range holds {
		for j, b := range holds {
			if both := a.Common(b.Interval).Common(t.Interval); i != j && a.title == b.title && both.Length() > 0 {
				t.add(a.lane, "overlap", "two holders of "+a.title, a.row, both.From, both.To)
			}
		}
	}
}

// isAddressConflict reports whether the item shows that two instances wanted the same address.
func (it item) isAddressConflict() bool {
	return it.kind == "overlap" && it.row == "address" || it.kind == "refusal" && strings.HasPrefix(it.title, "claim.refused")
}
