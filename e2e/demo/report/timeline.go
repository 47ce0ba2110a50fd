package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness/traces"
)

// A timeline is what one run's spans say about who held what, and when.
type timeline struct {
	start, end time.Time
	swimlanes  []*swimlane
	// notes are the observations that the race recorded.
	notes []note
}

// A swimlane shows all processes with one name, or a holder that the race itself reported.
type swimlane struct {
	name              string
	lifetimes, frozen []period
	holds             []hold
	kills             []time.Time
	refusals          []note
}

type period struct{ from, to time.Time }

func (p period) intersects(other period) bool {
	return !other.from.After(p.to) && !other.to.Before(p.from)
}

// A hold is a period in which a process believed that it held a name.
type hold struct {
	period
	key, label string
	// overlaps are the parts of that period in which another process believed so too.
	overlaps []period
}

type note struct {
	at         time.Time
	kind, text string
}

func describe(e traces.Event) string {
	text := e.Name
	for _, key := range slices.Sorted(maps.Keys(e.Attrs)) {
		text += fmt.Sprintf("\n%s: %s", key, e.Attrs[key])
	}
	return text
}

func (t *timeline) swimlane(name string) *swimlane {
	if i := slices.IndexFunc(t.swimlanes, func(l *swimlane) bool { return l.name == name }); i >= 0 {
		return t.swimlanes[i]
	}
	t.swimlanes = append(t.swimlanes, &swimlane{name: name})
	return t.swimlanes[len(t.swimlanes)-1]
}

// newTimeline reads the spans of one run. side names its root span: "unguarded" or "guarded".
func newTimeline(all traces.Spans, side string) *timeline {
	t := &timeline{}
	all = slices.SortedStableFunc(slices.Values(all), func(a, b traces.Span) int { return a.Start.Compare(b.Start) })
	i := slices.IndexFunc(all, func(s traces.Span) bool { return s.Name == side })
	if i < 0 {
		return t
	}
	root := all[i]
	t.start, t.end = root.Start, root.End
	for _, e := range root.Events {
		switch e.Name {
		case "begin":
			t.start = e.Time
		case "end":
			t.end = e.Time
		default:
			t.notes = append(t.notes, note{e.Time, e.Name, e.Attrs["text"]})
		}
	}
	for _, s := range all {
		switch process, ok := ancestry(all, s, root.ID); {
		case !ok:
		case s.Name == "hold":
			l := t.swimlane(s.Attrs["holder"])
			l.holds = append(l.holds, hold{period: period{s.Start, s.End}, key: s.Attrs["key"], label: s.Attrs["key"]})
		case s.Name == "process":
			t.swimlane(s.Attrs["name"]).addLifetime(s)
		case s.Name == "scheduling.obey" && len(s.Events) > 0:
			t.swimlane("store").addRefusals(s)
		case process.ID == "":
			reader := t.swimlane("reader").addRefusals(s)
			reader.lifetimes = append(reader.lifetimes, period{s.Start, s.End})
		default:
			t.swimlane(process.Attrs["name"]).addRefusals(s).addHold(all, s, process)
		}
	}
	slices.SortStableFunc(t.swimlanes, func(a, b *swimlane) int { return cmp.Compare(a.name, b.name) })
	t.findOverlaps()
	return t
}

// ancestry reports whether s descends from root, and returns the span of the process that made s.
func ancestry(all traces.Spans, s traces.Span, root string) (process traces.Span, below bool) {
	for s = all.ParentOf(s); s.ID != ""; s = all.ParentOf(s) {
		if s.Name == "process" {
			process = s
		}
		if s.ID == root {
			return process, true
		}
	}
	return process, false
}

// endOf returns when a process was killed, or else when it was seen to exit.
func endOf(process traces.Span) time.Time {
	for _, e := range process.Events {
		if e.Attrs["signal"] == "SIGKILL" {
			return e.Time
		}
	}
	return process.End
}

func (l *swimlane) addLifetime(process traces.Span) {
	l.lifetimes = append(l.lifetimes, period{process.Start, endOf(process)})
	for _, e := range process.Events {
		switch e.Attrs["signal"] {
		case "SIGSTOP":
			l.frozen = append(l.frozen, period{e.Time, process.End})
		case "SIGCONT":
			if len(l.frozen) > 0 {
				l.frozen[len(l.frozen)-1].to = e.Time
			}
		case "SIGKILL":
			l.kills = append(l.kills, e.Time)
		}
	}
}

func (l *swimlane) addRefusals(s traces.Span) *swimlane {
	for _, e := range s.Events {
		if strings.HasSuffix(e.Name, ".refused") {
			l.refusals = append(l.refusals, note{e.Time, e.Name, describe(e)})
		}
	}
	return l
}

func (l *swimlane) addHold(all traces.Spans, s, process traces.Span) {
	h := hold{period: period{s.End, endOf(process)}, key: s.Attrs["key"], label: "primary"}
	switch {
	case s.Name == "election.term" || s.Name == "candidate.term":
		h.period = period{s.Start, s.End}
	case s.Name == "election.campaign" && s.Attrs["outcome"] == "won":
		// A killed process never exports its term's span, so the campaign stands in for it.
		if slices.ContainsFunc(all, func(term traces.Span) bool { return term.Parent == s.ID && term.Name == "election.term" }) {
			return
		}
	case s.Name == "claim.acquire" && s.Attrs["outcome"] == "acquired" && path.Base(path.Dir(h.key)) == "instances":
		h.label = "address"
		// A process registers again only after it has seen that it lost the address.
		if i := slices.IndexFunc(all, func(next traces.Span) bool {
			return next.Parent == s.Parent && next.Attrs["key"] == h.key && next.Start.After(s.End)
		}); i >= 0 {
			h.to = all[i].Start
		}
	default:
		return
	}
	l.holds = append(l.holds, h)
}

func (t *timeline) findOverlaps() {
	var all []*hold
	for _, l := range t.swimlanes {
		for i := range l.holds {
			all = append(all, &l.holds[i])
		}
	}
	for _, a := range all {
		for _, b := range all {
			both := period{slices.MaxFunc([]time.Time{a.from, b.from}, time.Time.Compare), slices.MinFunc([]time.Time{a.to, b.to, t.end}, time.Time.Compare)}
			if a != b && a.key == b.key && both.from.Before(both.to) {
				a.overlaps = append(a.overlaps, both)
			}
		}
	}
}

// hasAddressConflict reports whether two instances wanted the same address.
func (t *timeline) hasAddressConflict() bool {
	return slices.ContainsFunc(t.swimlanes, func(l *swimlane) bool {
		return slices.ContainsFunc(l.holds, func(h hold) bool { return h.label == "address" && len(h.overlaps) > 0 }) ||
			slices.ContainsFunc(l.refusals, func(n note) bool { return n.kind == "claim.refused" })
	})
}
