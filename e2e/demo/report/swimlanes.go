package report

import (
	"html/template"
	"maps"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/tools/console/timeline"
)

// A run is the drawing of the unguarded or the guarded run. Each has its own time scale, because the
// guarded run often waits for much longer.
type run struct {
	races.Outcome
	Title string
	Chart template.HTML
	Notes []timeline.Note
}

// noteClasses has the CSS class for each kind of note that stands out.
var noteClasses = map[string]string{"damage": "bad", "refused": "good", "safe": "good"}

func newRuns(r races.Result) []run {
	stories := []*story{newStory(r.Spans, "unguarded"), newStory(r.Spans, "guarded")}
	runs := []run{{Outcome: r.Unguarded, Title: "The usual way"}, {Outcome: r.Guarded, Title: "With Tenure"}}
	showAddresses := slices.ContainsFunc(slices.Concat(stories[0].items, stories[1].items), item.isAddressConflict)
	for i, s := range stories {
		chart := timeline.Chart{Description: runs[i].Title + ": who held what", From: s.From, To: s.To, Elapsed: true, Width: 560, LabelWidth: 125}
		lanes := map[string][]item{}
		for _, it := range s.items {
			if it.row != "address" || showAddresses {
				lanes[it.lane] = append(lanes[it.lane], it)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(lanes)) {
			chart.Lanes = append(chart.Lanes, s.swimlane(name, lanes[name]))
		}
		for _, n := range s.notes {
			chart.Notes = append(chart.Notes, timeline.Note{At: n.Time, Text: n.Attrs["text"], Class: noteClasses[n.Name]})
		}
		runs[i].Chart, runs[i].Notes = chart.SVG(), chart.Notes
	}
	return runs
}

// swimlane has one row for each kind of name that was held, such as "primary" or "address".
func (t *story) swimlane(name string, items []item) timeline.Lane {
	var rows []string
	for _, it := range items {
		if it.kind == "hold" && !slices.Contains(rows, it.row) {
			rows = append(rows, it.row)
		}
	}
	slices.Sort(rows)
	lane := timeline.Lane{Label: name}
	for _, it := range items {
		target := timeline.Target{Title: it.title}
		bar := func(kind timeline.BarKind, text string) {
			lane.Bars = append(lane.Bars, timeline.Bar{Kind: kind, From: it.From, To: it.To, Text: text, Row: max(slices.Index(rows, it.row), 0), Target: target})
		}
		switch it.kind {
		case "kill":
			// A kill just before the timeline begins explains what follows, so draw it at the edge.
			lane.Marks = append(lane.Marks, timeline.Mark{Kind: timeline.Kill, At: slices.MaxFunc([]time.Time{it.From, t.From}, time.Time.Compare), Target: target})
		case "refusal":
			lane.Marks = append(lane.Marks, timeline.Mark{Kind: timeline.Refusal, At: it.From, Target: target})
		case "life":
			bar(timeline.Running, "")
		case "frozen":
			bar(timeline.Frozen, "")
		case "overlap":
			bar(timeline.Overlap, "two holders")
		default:
			bar(timeline.Held, it.row)
		}
	}
	return lane
}
