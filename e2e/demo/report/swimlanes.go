package report

import (
	"fmt"
	"maps"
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
	Panels        []*panel
}

type panel struct {
	*timeline
	races.Outcome
	X            float64
	Title        string
	Bars, Labels []shape
}

func newChart(r races.Result) chart {
	c := chart{Width: 2 * panelWidth, Panels: []*panel{
		{timeline: newTimeline(r.Spans, "unguarded"), Outcome: r.Unguarded, Title: "The usual way"},
		{timeline: newTimeline(r.Spans, "guarded"), Outcome: r.Guarded, Title: "With Tenure", X: panelWidth},
	}}
	showAddresses := slices.ContainsFunc(slices.Concat(c.Panels[0].items, c.Panels[1].items), item.isAddressConflict)
	for _, p := range c.Panels {
		p.items = slices.DeleteFunc(p.items, func(it item) bool { return it.row == "address" && !showAddresses })
		lanes, y := map[string][]item{}, top
		for _, it := range p.items {
			lanes[it.lane] = append(lanes[it.lane], it)
		}
		for _, name := range slices.Sorted(maps.Keys(lanes)) {
			y = p.drawSwimlane(name, lanes[name], y)
		}
		p.drawAxis(y)
		c.Height = max(c.Height, p.drawNotes(y+34)+26)
	}
	return c
}

// seconds is the length of the time axis, which is never 0.
func (p *panel) seconds() float64 { return max(p.Length(), time.Microsecond).Seconds() }

// x returns the position of a time, or of the nearer edge if the time is not shown.
func (p *panel) x(at time.Time) float64 {
	return labelWidth + plotWidth*min(max(at.Sub(p.From), 0), p.Length()).Seconds()/p.seconds()
}

// drawSwimlane draws one row for each kind of name that was held, such as "primary" or "address".
// It returns the y at which the next swimlane begins.
func (p *panel) drawSwimlane(name string, items []item, y float64) float64 {
	var rows []string
	for _, it := range items {
		if it.kind == "hold" && !slices.Contains(rows, it.row) {
			rows = append(rows, it.row)
		}
	}
	slices.Sort(rows)
	height := float64(max(len(rows), 1)) * rowHeight

	p.Labels = append(p.Labels, shape{Class: "lane", Text: name, X: labelWidth - 8, Y: y + height/2 + 4})
	for _, it := range items {
		x, rowY := p.x(it.From), y+float64(slices.Index(rows, it.row))*rowHeight+1
		bar := func(class, text string, y, height float64) {
			width := max(p.x(it.To)-x, 4)
			if width <= 6*float64(len(text))+4 {
				text = "" // It does not fit.
			}
			p.Bars = append(p.Bars, shape{class, text, it.title, x, y, width, height})
		}
		switch {
		case it.kind == "kill":
			p.Labels = append(p.Labels, shape{Class: it.kind, Text: "✕", Title: it.title, X: x, Y: y + height/2 + 5})
		case !p.Overlaps(it.Interval):
		case it.kind == "refusal":
			p.Labels = append(p.Labels, shape{Class: it.kind, Text: "▼", Title: it.title, X: x, Y: y})
		case it.kind == "life":
			bar(it.kind, "", y, height)
		case it.kind == "frozen":
			bar(it.kind, "", y-2, height+4)
		case it.kind == "overlap":
			bar(it.kind, "two holders", rowY, rowHeight-2)
		case it.row == "address":
			bar("hold address", it.row, rowY, rowHeight-2)
		default:
			bar("hold", it.row, rowY, rowHeight-2)
		}
	}
	return y + height + laneGap
}

func (p *panel) drawAxis(y float64) {
	for _, step := range ticks(p.seconds()) {
		x := labelWidth + plotWidth*step/p.seconds()
		p.Bars = slices.Insert(p.Bars, 0, shape{Class: "grid", X: x, Y: top - 10, W: 0.5, H: y - top + 6})
		p.Labels = append(p.Labels, shape{Class: "tick", Text: time.Duration(math.Round(step * 1e9)).String(), X: x, Y: y + 8})
	}
}

// drawNotes marks each of the race's observations with a number above the swimlanes, and lists
// their texts below. It returns the y below the last line.
func (p *panel) drawNotes(y float64) float64 {
	const spacing = 13
	x := 0.0
	for i, n := range p.notes {
		// Keep numbers with the same time apart, and leave room at the right edge for the later ones.
		x = min(max(p.x(n.Time), x+spacing), panelWidth-12-spacing*float64(len(p.notes)-1-i))
		p.Labels = append(p.Labels,
			shape{Class: "number " + n.Name, Text: fmt.Sprint(i + 1), Title: n.Attrs["text"], X: x, Y: top - 16},
			shape{Class: "note " + n.Name, Text: fmt.Sprintf("%d  %s", i+1, n.Attrs["text"]), X: 16, Y: y})
		y += 16
	}
	if p.Failure != "" {
		p.Labels = append(p.Labels, shape{Class: "note damage", Text: fmt.Sprintf("%.80s", p.Failure), Title: p.Failure, X: 16, Y: y})
		y += 16
	}
	return y
}
