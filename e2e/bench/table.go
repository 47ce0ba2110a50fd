package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// A unit formats a value.
type unit func(float64) string

func perSecond(v float64) string { return fmt.Sprintf("%.1fk/s", v/1000) }

func asInteger(v float64) string { return fmt.Sprintf("%.0f", v) }

func asCount(v float64) string { return fmt.Sprintf("%.1f", v) }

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

// medianAndWorst formats a sample of times.
func medianAndWorst(s sample) string {
	return fmt.Sprintf("%s (worst %s)", inSeconds(s.median()), inSeconds(slices.Max(s)))
}

// A verdict is the last column of a row. Only missed fails the run.
type verdict string

const (
	met       verdict = "yes"
	tie       verdict = "tie"
	missed    verdict = "**no**"
	notJudged verdict = ""
)

// A target is a limit on the ratio of a result to its baseline.
type target struct {
	relation string // "≤" or "≥"
	limit    float64
}

var noTarget target

func atMost(limit float64) target { return target{"≤", limit} }

func atLeast(limit float64) target { return target{"≥", limit} }

func (t target) String() string {
	if t == noTarget {
		return ""
	}
	return fmt.Sprintf("%s %gx", t.relation, t.limit)
}

// judge compares a ratio with the target. A miss that is within the spread of the runs is a tie,
// but only if the target is to match the baseline (1x). Any other target must be met outright.
func (t target) judge(ratio, spread float64) verdict {
	missedBy := ratio - t.limit
	if t.relation == "≥" {
		missedBy = -missedBy
	}
	switch {
	case t == noTarget:
		return notJudged
	case missedBy <= 0:
		return met
	case t.limit == 1 && missedBy <= spread:
		return tie
	default:
		return missed
	}
}

// A table prints results as Markdown, each row as soon as it is measured.
type table struct {
	out    io.Writer
	missed []string
}

func newTable(out io.Writer) *table {
	fmt.Fprint(out, "| Measure | Result | Baseline | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |\n")
	return &table{out: out}
}

func (t *table) row(measure, result, baseline, ratio, target string, v verdict) {
	if v == missed {
		t.missed = append(t.missed, measure)
	}
	fmt.Fprintf(t.out, "| %s | %s | %s | %s | %s | %s |\n", measure, result, baseline, ratio, target, v)
}

// check adds a row whose target is not a ratio.
func (t *table) check(measure, result, baseline, target string, ok bool) {
	v := missed
	if ok {
		v = met
	}
	t.row(measure, result, baseline, "", target, v)
}

// compare adds a row with the ratio of two medians.
func (t *table) compare(measure string, got, baseline sample, format unit, want target) {
	ratio, spread := got.median()/baseline.median(), max(got.spread(), baseline.spread())
	t.row(measure, format(got.median()), format(baseline.median()),
		fmt.Sprintf("%.2fx ±%.0f%%", ratio, 100*spread), want.String(), want.judge(ratio, spread))
}

// compareCounts adds a row with the ratio of two counts. They have no spread, so there is no tie.
func (t *table) compareCounts(measure string, got, baseline float64, format unit, want target) {
	ratio := got / baseline
	t.row(measure, format(got), format(baseline), fmt.Sprintf("%.2fx", ratio), want.String(), want.judge(ratio, 0))
}

// err names the rows that missed their targets.
func (t *table) err() error {
	if len(t.missed) > 0 {
		return fmt.Errorf("these rows missed their targets: %s", strings.Join(t.missed, "; "))
	}
	return nil
}
