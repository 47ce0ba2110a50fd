package timeline

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The layout, in the chart's units.
const (
	rowHeight, laneGap, headingHeight = 26.0, 9.0, 25.0
	rightMargin, minBarWidth          = 14.0, 3.0
	noteSpacing                       = 21.0
	// These are generous, because the font is not known. Bold letters are wider by the second.
	letterWidth, boldWidth = 8.2, 1.12
)

//go:embed chart.svg
var source string

var svg = template.Must(template.New("chart").Funcs(template.FuncMap{
	"n": func(x float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", x), ".0") },
}).Parse(source))

// A shape is a rectangle, a symbol or a text, with the element's CSS classes.
type shape struct {
	Class, Text string
	X, Y, W, H  float64
	Target
}

// Middle is the baseline on which text is centred in the shape.
func (s shape) Middle() float64 { return s.Y + s.H/2 + 5 }

// Inset is where text begins in the shape.
func (s shape) Inset() float64 { return s.X + 7 }

type drawnLane struct {
	Heading, Label shape
	Bars, Marks    []shape
}

// A drawing is a chart that has been laid out.
type drawing struct {
	Chart
	Height, Top, Bottom float64
	Rows                []drawnLane
	Ticks, Numbers      []shape
}

// SVG returns the chart as an element of an HTML page.
func (c Chart) SVG() template.HTML {
	d := drawing{Chart: c, Top: 26}
	if len(c.Notes) > 0 {
		d.Top += 28
	}
	d.Bottom = d.Top
	for _, lane := range c.Lanes {
		d.addLane(lane)
	}
	d.Height = d.Bottom + 4
	d.addTicks()
	d.addNotes()
	var text strings.Builder
	_ = svg.Execute(&text, d)           // It fails only if the template is wrong, which the tests would show.
	return template.HTML(text.String()) //nolint:gosec // The template has escaped it.
}

func (c Chart) length() time.Duration { return max(c.To.Sub(c.From), time.Microsecond) }

// x returns the position of a time, or of the nearer edge if the time is not shown.
func (c Chart) x(at time.Time) float64 {
	return c.LabelWidth + (c.Width-c.LabelWidth-rightMargin)*min(max(at.Sub(c.From), 0), c.length()).Seconds()/c.length().Seconds()
}

// Resolution returns the length of the shortest bar that is easy to click on.
func (c Chart) Resolution() time.Duration {
	return time.Duration(float64(c.length()) * 2 * minBarWidth / (c.Width - c.LabelWidth - rightMargin))
}

func (d *drawing) addLane(lane Lane) {
	var row drawnLane
	if lane.Heading != "" {
		row.Heading = shape{Text: lane.Heading, Y: d.Bottom, H: headingHeight}
		d.Bottom += headingHeight
	}
	rows := 1
	for _, bar := range lane.Bars {
		rows = max(rows, bar.Row+1)
	}
	top, height := d.Bottom+laneGap/2, float64(rows)*(rowHeight+2)-2
	row.Label = shape{Text: shorten(lane.Label, d.LabelWidth-16), Y: top, W: d.LabelWidth - 8, H: height, Target: lane.Target}
	for _, bar := range lane.Bars {
		if bar.To.Before(d.From) || bar.From.After(d.To) {
			continue
		}
		s := shape{Class: string(bar.Kind), X: d.x(bar.From), Y: top + float64(bar.Row)*(rowHeight+2), H: rowHeight, Target: bar.Target}
		s.W = max(d.x(bar.To)-s.X, minBarWidth)
		s.Text = shorten(bar.Text, s.W-10)
		switch bar.Kind {
		case Held:
			s.Class += fmt.Sprint(" hue", hue(bar.Text))
			s.Text = shorten(bar.Text, (s.W-10)/boldWidth)
		case Running:
			s.Y, s.H = top+height/2-1.5, 3
		case Frozen:
			s.Y, s.H = top-3, height+6
		case Doubtful:
			s.Text = ifItFits(bar.Text, s.W)
		case Unknown:
			s.Text = cmp.Or(ifItFits(bar.Text, s.W), ifItFits("?", s.W))
		case Overlap:
			s.Text, s.W = ifItFits(bar.Text, s.W), max(s.W, 2*minBarWidth)
		case Summary:
		}
		row.Bars = append(row.Bars, s)
	}
	type place struct {
		kind MarkKind
		slot int
	}
	taken := map[place]bool{}
	for _, mark := range lane.Marks {
		// The slots are fixed in time, so that the same marks stay hidden as the chart moves.
		at := place{mark.Kind, int(mark.At.UnixNano() / max(int64(d.Resolution()), 1))}
		if mark.At.Before(d.From) || mark.At.After(d.To) || (taken[at] && !mark.Selected) {
			continue
		}
		taken[at] = true
		row.Marks = append(row.Marks, shape{Class: string(mark.Kind), X: d.x(mark.At), Y: top, H: height, Target: mark.Target})
	}
	d.Rows, d.Bottom = append(d.Rows, row), d.Bottom+height+laneGap
}

// hue gives neighbouring names, such as tso-1 and tso-2, different colours.
func hue(name string) (sum int) {
	for _, b := range []byte(name) {
		sum += int(b)
	}
	return sum % 5
}

func ifItFits(text string, width float64) string {
	if shorten(text, width-10) != text {
		return ""
	}
	return text
}

// shorten cuts out the middle or the start of a text until it fits, because generated names differ at their ends. It also replaces
// the characters that would not show, or would reorder the text around them.
func shorten(text string, width float64) string {
	letters, wide := []rune(text), 1.0
	suffix := len(letters) // how many letters follow the last hyphen, as in tso-2
	for i, r := range letters {
		switch {
		case r == '-':
			suffix = len(letters) - i - 1
		case !unicode.IsPrint(r):
			letters[i] = utf8.RuneError
		case unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana):
			wide = 1.8
		}
	}
	// An ellipsis is about as wide as two letters.
	switch room := int(width / letterWidth / wide); {
	case len(letters) <= room:
		return string(letters)
	case room >= 12:
		return string(letters[:(room-2)/2]) + "…" + string(letters[len(letters)-(room-1)/2:])
	case suffix+3 <= room:
		return "…" + string(letters[len(letters)-suffix-1:])
	case suffix <= room:
		return string(letters[len(letters)-suffix:])
	case room >= 7:
		return "…" + string(letters[len(letters)-room+2:])
	default:
		return ""
	}
}

const day = 24 * time.Hour

// steps are the round times between ticks.
var steps = []time.Duration{
	time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day, 28 * day, 91 * day, 364 * day, 3640 * day,
}

// step returns the shortest one that leaves room for the ticks' labels.
func (c Chart) step() time.Duration {
	i, _ := slices.BinarySearch(steps, time.Duration(float64(c.length())*90/(c.Width-c.LabelWidth)))
	return steps[min(i, len(steps)-1)]
}

func (d *drawing) addTicks() {
	step, first := d.step(), d.From
	if _, offset := d.From.Zone(); !d.Elapsed {
		shift := time.Duration(offset) * time.Second
		first = d.From.Add(shift).Truncate(step).Add(step - shift)
	}
	layout := "15:04"
	switch {
	case step < time.Second:
		layout = ":05.000"
	case step < time.Minute:
		layout = time.TimeOnly
	case step >= 6*time.Hour:
		layout = "Jan 2 15:04"
	}
	for at := first; !at.After(d.To); at = at.Add(step) {
		tick := shape{X: d.x(at), Text: at.Format(layout)}
		if d.Elapsed {
			tick.Text = at.Sub(d.From).String()
		}
		if tick.X+float64(len(tick.Text))*letterWidth/2 > d.Width {
			tick.Text = ""
		}
		d.Ticks = append(d.Ticks, tick)
	}
}

func (d *drawing) addNotes() {
	x := 0.0
	for i, note := range d.Notes {
		// Keep numbers with the same time apart, and leave room at the right edge for the later ones.
		x = min(max(d.x(note.At), x+noteSpacing), d.Width-12-noteSpacing*float64(len(d.Notes)-1-i))
		d.Numbers = append(d.Numbers, shape{Class: note.Class, Text: fmt.Sprint(i + 1), X: x, Y: d.Top - 18, Target: Target{Title: note.Text}})
	}
}
