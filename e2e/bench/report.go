// Package bench measures Tenure beside its baselines, and holds it to its
// targets. docs/performance.md gives the method.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/lab"
)

// Config describes a run.
type Config struct {
	Programs lab.Programs
	// Rounds is the number of interleaved runs of each contender.
	Rounds int
	// Duration is the length of one timed run.
	Duration time.Duration
	// PDURL, if set, is a PD-compatible server to measure as well.
	PDURL string
	// Only names the parts to run; empty means all.
	Only []string
}

// Parts are the names that Config.Only takes.
var Parts = []string{"throughput", "failover", "claim", "registry", "join", "balance", "heartbeats", "scale", "operator", "elections"}

// Run prints each measure as a row of a Markdown table, and fails if a target
// was missed.
func Run(ctx context.Context, cfg Config, out io.Writer) error {
	if cfg.Rounds < 3 || cfg.Duration <= 0 {
		return errors.New("--rounds must be at least 3, and --duration positive")
	}
	for _, name := range cfg.Only {
		if !slices.Contains(Parts, name) {
			return fmt.Errorf("no part is named %q; choose from %s", name, strings.Join(Parts, ", "))
		}
	}
	r := &report{out: out}
	fmt.Fprint(out, "| Measure | Result | Baseline | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |\n")
	for i, part := range []func(context.Context, Config, *report) error{throughput, failover, claims, registries, joining, balance, heartbeats, scale, operators, elections} {
		if len(cfg.Only) == 0 || slices.Contains(cfg.Only, Parts[i]) {
			if err := part(ctx, cfg, r); err != nil {
				return fmt.Errorf("%s: %w", Parts[i], err)
			}
		}
	}
	if len(r.missed) > 0 {
		return fmt.Errorf("missed: %s", strings.Join(r.missed, "; "))
	}
	return nil
}

// A sample has one value from each round.
type sample []float64

func (s sample) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)]
}

func (s sample) median() float64 { return s.quantile(0.5) }

// spread is the interquartile range, as a share of the median.
func (s sample) spread() float64 { return (s.quantile(0.75) - s.quantile(0.25)) / s.median() }

// interleave runs each contender once per round, starting with another each time.
func interleave(rounds int, contenders ...func() error) error {
	for round := range rounds {
		for i := range contenders {
			if err := contenders[(i+round)%len(contenders)](); err != nil {
				return err
			}
		}
	}
	return nil
}

// A unit formats a value.
type unit func(float64) string

func perSecond(v float64) string   { return fmt.Sprintf("%.1fk/s", v/1000) }
func inBytes(v float64) string     { return fmt.Sprintf("%.0f B", v) }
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
