package bench

import (
	"fmt"
	"io"
)

// A unit formats a value.
type unit func(float64) string

func perSecond(v float64) string { return fmt.Sprintf("%.1fk/s", v/1000) }

func inBytes(v float64) string { return fmt.Sprintf("%.0f B", v) }

func inKibibytes(v float64) string { return fmt.Sprintf("%.0f KiB", v/1024) }

func inSeconds(v float64) string {
	switch {
	case v < 1e-5:
		return fmt.Sprintf("%.2f µs", v*1e6)
	case v < 1e-3:
		return fmt.Sprintf("%.0f µs", v*1e6)
	case v < 0.1:
		return fmt.Sprintf("%.1f ms", v*1e3)
	default:
		return fmt.Sprintf("%.2f s", v)
	}
}

// A target judges a ratio, given the spread of the runs behind it.
type target struct {
	text string
	met  func(ratio, spread float64) bool
}

var (
	noMore   = target{"≤ 1x", func(ratio, spread float64) bool { return ratio <= 1+spread }}
	noTarget = target{"", func(float64, float64) bool { return true }}
)

// atLeast allows for the spread only at 1x, where the aim is a tie.
func atLeast(times float64) target {
	return target{fmt.Sprintf("≥ %gx", times), func(ratio, spread float64) bool {
		return ratio >= times || (times == 1 && ratio >= 1-spread)
	}}
}

type report struct {
	out    io.Writer
	missed []string
}

// compare reports the ratio of two medians.
func (r *report) compare(measure string, got, baseline sample, format unit, want target) {
	ratio, spread := got.median()/baseline.median(), max(got.spread(), baseline.spread())
	r.row(measure, format(got.median()), format(baseline.median()),
		fmt.Sprintf("%.2fx ±%.0f%%", ratio, 100*spread), want.text, want.met(ratio, spread))
}

func (r *report) row(measure, result, baseline, ratio, target string, met bool) {
	verdict := "yes"
	if target == "" {
		verdict = ""
	} else if !met {
		verdict, r.missed = "**no**", append(r.missed, measure)
	}
	fmt.Fprintf(r.out, "| %s | %s | %s | %s | %s | %s |\n", measure, result, baseline, ratio, target, verdict)
}
