// Package timeline draws who held what, and when, as SVG. The console and the report of the races both use it.
//
// All text is escaped. The drawing has no script and no inline style: a page that shows it must include [Style].
package timeline

import (
	_ "embed"
	"html/template"
	"time"
)

//go:embed timeline.css
var style string

// Style returns the style sheet for drawings, with the colours and type of a page around them, in light and dark.
func Style() template.CSS { return template.CSS(style) } //nolint:gosec // It is embedded.

// A Chart has a lane for each name or process, on one axis of time.
type Chart struct {
	// Description is for those who cannot see the drawing.
	Description string
	From, To    time.Time
	// Elapsed labels the axis with the time since From, instead of the time of day.
	Elapsed bool
	// Width and LabelWidth are in units of which the text is 14 high. The drawing scales to fit its container.
	Width, LabelWidth float64
	Lanes             []Lane
	// Notes are numbered from one, above the lanes. The page must list their texts.
	Notes []Note
}

// A Lane is a row of the chart.
type Lane struct {
	// Heading, unless it is empty, starts a section above the lane.
	Heading string
	Label   string
	Target
	// Bars are drawn in order, so later ones cover earlier ones.
	Bars  []Bar
	Marks []Mark
}

// A Target is what hovering over a part of the chart shows, and where a click leads. Both may be empty.
type Target struct {
	Title, Link string
	Selected    bool
}

// A BarKind says how a bar looks. No two kinds differ only in colour.
type BarKind string

// The kinds.
const (
	// Held is solid. Its Text chooses its colour, so that a holder has the same one in every lane.
	Held BarKind = "held"
	// Doubtful is a dashed outline, for a time in which the name may or may not have been held.
	Doubtful BarKind = "doubtful"
	// Unknown is a shade, for a time that the chart knows nothing of.
	Unknown BarKind = "unknown"
	// Summary is a plain band that stands for many tenures or names.
	Summary BarKind = "summary"
	// Overlap has a heavy outline, for a time in which a name had two holders.
	Overlap BarKind = "overlap"
	// Running is a thin line as long as a process lives, and Frozen is a dotted frame. Both span all the lane's rows.
	Running BarKind = "running"
	Frozen  BarKind = "frozen"
)

// A Bar is a period in a lane. What lies outside the chart's times is cut off.
type Bar struct {
	Kind     BarKind
	From, To time.Time
	Text     string
	// Row counts from zero, for a lane in which bars overlap.
	Row int
	Target
}

// A MarkKind says how a mark looks.
type MarkKind string

// The kinds: a triangle, a cross and a notch.
const (
	Refusal MarkKind = "refusal"
	Kill    MarkKind = "kill"
	Change  MarkKind = "change"
)

// A Mark is a moment in a lane. Of several of one kind that would cover each other, only the first is drawn.
type Mark struct {
	Kind MarkKind
	At   time.Time
	Target
}

// A Note is a numbered moment. Class is added to its CSS classes.
type Note struct {
	At          time.Time
	Text, Class string
}
