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
	"github.com/tenure/tenure/libs/claim/claimtest"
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
var Parts = []string{"throughput", "failover", "frozen", "claim", "registry", "join", "balance", "heartbeats", "scale", "operator", "elections"}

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
	for i, part := range []func(context.Context, Config, *report) error{throughput, failover, frozenMembers, claims, registries, joining, balance, heartbeats, scale, operators, elections} {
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

// withLab runs use on an etcd that syncs its disk and has no other writer.
func withLab(ctx context.Context, cfg Config, members int, use func(*lab.Lab) error) error {
	l, err := lab.New(ctx, cfg.Programs, claimtest.Config{Members: members, Durable: true, Private: true})
	if err != nil {
		return err
	}
	return errors.Join(use(l), l.Close())
}
