// Package bench measures Tenure against its baselines, and checks the results against targets.
// docs/performance.md describes the method.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// Config describes a run.
type Config struct {
	Programs harness.Local
	// Rounds is the number of interleaved runs of each contender.
	Rounds int
	// Duration is the length of one timed run.
	Duration time.Duration
	// PDURL, if set, is a PD-compatible server to measure as well.
	PDURL string
	// Only names the parts to run; empty means all.
	Only []string
}

// parts are in the order in which they run.
var parts = []struct {
	name    string
	measure func(run)
}{
	{"throughput", throughput},
	{"async", asyncCalls},
	{"network", network},
	{"failover", failover},
	{"frozen", frozenMembers},
	{"claim", claims},
	{"contention", contention},
	{"idle", idleClaims},
	{"overload", overload},
	{"shards", shards},
	{"registry", registries},
	{"join", joining},
	{"balance", balance},
	{"heartbeats", heartbeats},
	{"scale", scale},
	{"operator", operators},
	{"elections", elections},
	{"fence", fences},
}

// Parts returns the names that Config.Only takes.
func Parts() (names []string) {
	for _, part := range parts {
		names = append(names, part.name)
	}
	return names
}

// A run is what each part works with: the settings, an empty testbed and the table of results.
type run struct {
	Config
	*harness.Testbed
	*table
}

// Run prints each measure as a row of a Markdown table, and fails if a target was missed.
func Run(ctx context.Context, cfg Config, out io.Writer) error {
	if cfg.Rounds < 3 || cfg.Duration <= 0 {
		return errors.New("--rounds must be at least 3, and --duration positive")
	}
	for _, name := range cfg.Only {
		if !slices.Contains(Parts(), name) {
			return fmt.Errorf("no part is named %q; choose from %s", name, strings.Join(Parts(), ", "))
		}
	}
	results := newTable(out)
	for _, part := range parts {
		if len(cfg.Only) > 0 && !slices.Contains(cfg.Only, part.name) {
			continue
		}
		if err := harness.RunTestbed(ctx, cfg.Programs, func(b *harness.Testbed) { part.measure(run{cfg, b, results}) }); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return results.err()
}

// isolated runs steps in a testbed of their own, which is gone when it returns.
func (r run) isolated(steps func(run)) {
	r.Must(harness.RunTestbed(r.Ctx, r.Programs, func(b *harness.Testbed) { steps(run{r.Config, b, r.table}) }))
}

// startEtcd starts an etcd that syncs to disk and has no other writer.
func (r run) startEtcd(members int) {
	r.StartEmbeddedEtcd(claimtest.Config{Members: members, Durable: true, Private: true})
}

// metric returns the value of a series at a /metrics address.
func (r run) metric(address, series string) float64 {
	value, err := harness.Metric(r.Ctx, address, series)
	r.Must(err)
	return value
}
