package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/races"
)

// The layout of a panel, in pixels.
const (
	panelWidth, labelWidth, plotWidth = 560.0, 110.0, 430.0
	top, rowHeight, laneGap           = 58.0, 15.0, 13.0
)

// A shape is a rectangle, or a piece of text if it has no size. Class is its CSS class.
type shape struct {
	Class, Text, Title string
	X, Y, W, H         float64
}

// A chart has a panel for the unguarded run and one for the guarded run. Each has its own time
// scale, because the guarded run often waits for much longer.
type chart struct {
	Width, Height float64
	Panels        []panel
}

type panel struct {
	X                   float64
	Title, Verdict      string
	Bars, Marks, Labels []shape

	scale func(time.Time) float64
	shown period
}

func newChart(r races.Result) chart {
	sides := []*timeline{newTimeline(r.Spans, "unguarded"), newTimeline(r.Spans, "guarded")}
	if !sides[0].hasAddressConflict() && !sides[1].hasAddressConflict() {
		for _, l := range slices.Concat(sides[0].swimlanes, sides[1].swimlanes) {
			l.holds = slices.DeleteFunc(l.holds, func(h hold) bool { return h.label == "address" })
		}
	}
	c := chart{Width: 2 * panelWidth}
	for i, outcome := range []races.Outcome{r.Unguarded, r.Guarded} {
		t := sides[i]
		length := max(t.end.Sub(t.start), time.Microsecond)
		p := panel{X: float64(i) * panelWidth, Title: []string{"The usual way", "With Tenure"}[i], Verdict: outcome.Verdict(), shown: period{t.start, t.end}}
		p.scale = func(at time.Time) float64 {
			return labelWidth + plotWidth*float64(min(max(at.Sub(t.start), 0), t.end.Sub(t.start)))/float64(length)
		}
		y := top
		for _, l := range t.swimlanes {
			y = p.drawSwimlane(l, y)
		}
		p.drawAxis(length, y)
		c.Height = max(c.Height, p.drawNotes(t.notes, outcome, y+34)+26)
		c.Panels = append(c.Panels, p)
	}
	return c
}

func (p *panel) bar(class, text, title string, when period, y, height float64) {
	if !p.shown.intersects(when) {
		return
	}
	s := shape{Class: class, Title: title, X: p.scale(when.from), Y: y, W: max(p.scale(when.to)-p.scale(when.from), 4), H: height}
	if s.W > 6*float64(len(text))+4 {
		s.Text = text
	}
	p.Bars = append(p.Bars, s)
}

// drawSwimlane draws one row for each kind of name that was held, such as "primary" or "address".
// It returns the y at which the next swimlane begins.
func (p *panel) drawSwimlane(l *swimlane, y float64) float64 {
	var rows []string
	for _, h := range l.holds {
		rows = append(rows, h.label)
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	height := float64(max(len(rows), 1)) * rowHeight

	p.Labels = append(p.Labels, shape{Class: "lane", Text: l.name, X: labelWidth - 8, Y: y + height/2 + 4})
	for _, life := range l.lifetimes {
		p.bar("life", "", l.name+" runs", life, y, height)
	}
	for _, h := range l.holds {
		row := y + float64(slices.Index(rows, h.label))*rowHeight
		p.bar("hold "+map[bool]string{true: "address"}[h.label == "address"], h.label, h.key, h.period, row+1, rowHeight-2)
		for _, both := range h.overlaps {
			p.bar("overlap", "two holders", "two holders of "+h.key, both, row+1, rowHeight-2)
		}
	}
	for _, frozen := range l.frozen {
		p.bar("frozen", "", l.name+" is frozen", frozen, y-2, height+4)
	}
	for _, at := range l.kills {
		p.Marks = append(p.Marks, shape{Class: "kill", Text: "✕", Title: l.name + " is killed", X: p.scale(at), Y: y + height/2 + 5})
	}
	for _, n := range l.refusals {
		if p.shown.intersects(period{n.at, n.at}) {
			p.Marks = append(p.Marks, shape{Class: "refusal", Text: "▼", Title: n.text, X: p.scale(n.at), Y: y})
		}
	}
	return y + height + laneGap
}

func (p *panel) drawAxis(length time.Duration, y float64) {
	for _, step := range ticks(length.Seconds()) {
		x := labelWidth + plotWidth*step/length.Seconds()
		p.Bars = slices.Insert(p.Bars, 0, shape{Class: "grid", X: x, Y: top - 10, W: 0.5, H: y - top + 6})
		p.Labels = append(p.Labels, shape{Class: "tick", Text: time.Duration(math.Round(step * 1e9)).String(), X: x, Y: y + 8})
	}
}

// drawNotes marks each of the race's observations with a number above the swimlanes, and lists
// their texts below. It returns the y below the last line.
func (p *panel) drawNotes(notes []note, outcome races.Outcome, y float64) float64 {
	x := 0.0
	for i, n := range notes {
		x = max(p.scale(n.at), x+13) // Keep notes with the same time apart.
		p.Marks = append(p.Marks, shape{Class: "number " + n.kind, Text: fmt.Sprint(i + 1), Title: n.text, X: x, Y: top - 16})
	}
	// If that pushed numbers past the right edge, shift them and their neighbours left.
	for i, limit := len(p.Marks)-1, panelWidth-12; i >= len(p.Marks)-len(notes); i-- {
		p.Marks[i].X = min(p.Marks[i].X, limit)
		limit = p.Marks[i].X - 13
	}
	for i, n := range notes {
		p.Labels = append(p.Labels, shape{Class: "note " + n.kind, Text: fmt.Sprintf("%d  %s", i+1, n.text), X: 16, Y: y})
		y += 16
	}
	if outcome.Failure != "" {
		p.Labels = append(p.Labels, shape{Class: "note damage", Text: fmt.Sprintf("%.80s", outcome.Failure), Title: outcome.Failure, X: 16, Y: y})
		y += 16
	}
	return y
}
