package report

import (
	"fmt"
	"math"
	"time"
)

// A Rate records how many timestamps were issued over time, and the faults applied meanwhile.
type Rate struct {
	Samples []Sample
	Faults  []Fault
}

// A Sample is the total number of timestamps issued up to a time.
type Sample struct {
	At    time.Time
	Count int
}

// A Fault is what was done to the service, and when.
type Fault struct {
	At   time.Time
	Name string
}

// MarkFault records that a fault is being applied now.
func (r *Rate) MarkFault(name string) { r.Faults = append(r.Faults, Fault{time.Now(), name}) }

// ticks returns three to seven round numbers from zero up to limit, to label an axis.
func ticks(limit float64) (all []float64) {
	step := math.Pow(10, math.Floor(math.Log10(limit/3)))
	for _, factor := range []float64{2, 2.5} {
		if limit/step > 7 {
			step *= factor
		}
	}
	for i := 0.0; i*step <= limit; i++ {
		all = append(all, i*step)
	}
	return all
}

// A shape is a rectangle, or a piece of text if it has no size. Class is its CSS class.
type shape struct {
	Class, Text string
	X, Y, W, H  float64
}

type plot struct {
	Points       string
	Bars, Labels []shape
}

func newPlot(r Rate) *plot {
	if len(r.Samples) < 2 {
		return nil
	}
	const left, width, bottom, height = 70.0, 1020.0, 220.0, 170.0
	start, rates, highest := r.Samples[0].At, make([]float64, len(r.Samples)), 1.0
	length := r.Samples[len(r.Samples)-1].At.Sub(start).Seconds()
	for i := 1; i < len(r.Samples); i++ {
		rates[i] = float64(r.Samples[i].Count-r.Samples[i-1].Count) / r.Samples[i].At.Sub(r.Samples[i-1].At).Seconds()
		highest = max(highest, rates[i])
	}
	x := func(seconds float64) float64 { return left + width*seconds/length }
	y := func(rate float64) float64 { return bottom - height*rate/highest }

	var p plot
	for i := 1; i < len(r.Samples); i++ {
		p.Points += fmt.Sprintf("%.1f,%.1f ", x(r.Samples[i].At.Sub(start).Seconds()), y(rates[i]))
	}
	for _, rate := range ticks(highest) {
		p.Bars = append(p.Bars, shape{Class: "rule", X: left, Y: y(rate), W: width, H: 0.5})
		p.Labels = append(p.Labels, shape{Class: "tick rate", Text: fmt.Sprintf("%.0f/s", rate), X: left - 6, Y: y(rate) + 4})
	}
	for _, seconds := range ticks(length) {
		p.Labels = append(p.Labels, shape{Class: "tick", Text: fmt.Sprintf("%.4gs", seconds), X: x(seconds), Y: bottom + 18})
	}
	for i, f := range r.Faults {
		at, label := x(f.At.Sub(start).Seconds()), 16+14*float64(i%2)
		p.Bars = append(p.Bars, shape{Class: "fault", X: at, Y: label + 4, W: 1, H: bottom - label - 4})
		p.Labels = append(p.Labels, shape{Class: "tick fault", Text: f.Name, X: at, Y: label})
	}
	return &p
}
