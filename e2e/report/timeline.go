package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/traces"
)

// A timeline is what one run's spans say about who held what, and when.
type timeline struct {
	start, end time.Time
	lanes      []*lane
	// notes are what the script saw.
	notes []note
}

// A lane is all processes of one name, or a holder that only the script knows.
type lane struct {
	name          string
	lives, frozen []period
	holds         []hold
	kills         []time.Time
	refusals      []note
}

type period struct{ from, to time.Time }

func (p period) touches(other period) bool {
	return !other.from.After(p.to) && !other.to.Before(p.from)
}

// A hold is a time for which a lane took a name to be its own.
type hold struct {
	period
	key, label string
	// contested are the parts in which another did so too.
	contested []period
}

type note struct {
	at         time.Time
	kind, text string
}

func describe(e traces.Event) string {
	text := e.Name
	for _, key := range slices.Sorted(maps.Keys(e.Facts)) {
		text += fmt.Sprintf("\n%s: %s", key, e.Facts[key])
	}
	return text
}

func (t *timeline) lane(name string) *lane {
	if i := slices.IndexFunc(t.lanes, func(l *lane) bool { return l.name == name }); i >= 0 {
		return t.lanes[i]
	}
	t.lanes = append(t.lanes, &lane{name: name})
	return t.lanes[len(t.lanes)-1]
}

// newTimeline reads the spans under the one named side.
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
			t.notes = append(t.notes, note{e.Time, e.Name, e.Facts["text"]})
		}
	}
	for _, s := range all {
		switch process, ok := ancestry(all, s, root.ID); {
		case !ok:
		case s.Name == "hold":
			l := t.lane(s.Facts["holder"])
			l.holds = append(l.holds, hold{period: period{s.Start, s.End}, key: s.Facts["key"], label: s.Facts["key"]})
		case s.Name == "process":
			t.lane(s.Facts["name"]).addLife(s)
		case s.Name == "scheduling.obey" && len(s.Events) > 0:
			t.lane("store").addRefusals(s)
		case process.ID == "":
			reader := t.lane("reader").addRefusals(s)
			reader.lives = append(reader.lives, period{s.Start, s.End})
		default:
			t.lane(process.Facts["name"]).addRefusals(s).addHold(all, s, process)
		}
	}
	slices.SortStableFunc(t.lanes, func(a, b *lane) int { return cmp.Compare(a.name, b.name) })
	t.findOverlaps()
	return t
}

// ancestry reports whether s is below root, and returns the process that it belongs to.
func ancestry(all traces.Spans, s traces.Span, root string) (process traces.Span, below bool) {
	for s = all.Above(s); s.ID != ""; s = all.Above(s) {
		if s.Name == "process" {
			process = s
		}
		if s.ID == root {
			return process, true
		}
	}
	return process, false
}

// death is when a process was killed, or else when it was seen to end.
func death(process traces.Span) time.Time {
	for _, e := range process.Events {
		if e.Facts["signal"] == "SIGKILL" {
			return e.Time
		}
	}
	return process.End
}

func (l *lane) addLife(process traces.Span) {
	l.lives = append(l.lives, period{process.Start, death(process)})
	for _, e := range process.Events {
		switch e.Facts["signal"] {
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

func (l *lane) addRefusals(s traces.Span) *lane {
	for _, e := range s.Events {
		if strings.HasSuffix(e.Name, ".refused") {
			l.refusals = append(l.refusals, note{e.Time, e.Name, describe(e)})
		}
	}
	return l
}

func (l *lane) addHold(all traces.Spans, s, process traces.Span) {
	h := hold{period: period{s.End, death(process)}, key: s.Facts["key"], label: "primary"}
	switch {
	case s.Name == "election.term" || s.Name == "candidate.term":
		h.period = period{s.Start, s.End}
	case s.Name == "election.campaign" && s.Facts["outcome"] == "won":
		// The span of a term is lost if its process is killed.
		if slices.ContainsFunc(all, func(term traces.Span) bool { return term.Parent == s.ID && term.Name == "election.term" }) {
			return
		}
	case s.Name == "claim.acquire" && s.Facts["outcome"] == "acquired" && path.Base(path.Dir(h.key)) == "instances":
		h.label = "address"
		// To register again is to have seen the last entry go.
		if i := slices.IndexFunc(all, func(next traces.Span) bool {
			return next.Parent == s.Parent && next.Facts["key"] == h.key && next.Start.After(s.End)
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
	for _, l := range t.lanes {
		for i := range l.holds {
			all = append(all, &l.holds[i])
		}
	}
	for _, a := range all {
		for _, b := range all {
			both := period{slices.MaxFunc([]time.Time{a.from, b.from}, time.Time.Compare), slices.MinFunc([]time.Time{a.to, b.to, t.end}, time.Time.Compare)}
			if a != b && a.key == b.key && both.from.Before(both.to) {
				a.contested = append(a.contested, both)
			}
		}
	}
}

// disputesAddress reports whether two instances wanted one address.
func (t *timeline) disputesAddress() bool {
	return slices.ContainsFunc(t.lanes, func(l *lane) bool {
		return slices.ContainsFunc(l.holds, func(h hold) bool { return h.label == "address" && len(h.contested) > 0 }) ||
			slices.ContainsFunc(l.refusals, func(n note) bool { return n.kind == "claim.refused" })
	})
}
