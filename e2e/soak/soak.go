// Package soak has three long tests on real processes. [Faults] runs the services on etcd under random
// faults, records what happens, and checks that history against the guarantees. [Kubernetes] does the
// same with the controllers on an API server. [Joins] grows etcd clusters again and again, and kills
// joiners along the way.
//
// A seed fixes the order of the faults, their targets and their lengths. It cannot fix how
// they interleave with the processes, so a failure may take several runs to repeat.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
)

// recoveryLimit is how long service may take to return once the faults have stopped.
const recoveryLimit = 2 * time.Minute

// FaultsConfig describes a run of [Faults] or [Kubernetes].
type FaultsConfig struct {
	Seed     uint64
	Duration time.Duration
	// Slack is how much longer than the faults explain a call for a timestamp or a change of leader may
	// take. It is also how far an API server may be behind.
	Slack time.Duration
}

// withCommand adds to a failure the command that repeats the run.
func (cfg FaultsConfig) withCommand(lane string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nrepeat it with: make soak SOAKFLAGS='--lanes %s --seed %d --duration %v --slack %v'", err, lane, cfg.Seed, cfg.Duration, cfg.Slack)
}

// A run is the state of one call of [Faults].
type run struct {
	FaultsConfig
	platform
	history *history
	gauges  []*gauge
	log     faultLog
	began   time.Time // when the platform first served
}

// Faults applies faults for a while, prints what it counted, and fails if a guarantee was broken.
func Faults(ctx context.Context, programs harness.Local, cfg FaultsConfig, out io.Writer) error {
	return cfg.withCommand("etcd", harness.RunTestbed(ctx, programs, func(b *harness.Testbed) {
		defer b.Limit(cfg.Duration + 3*recoveryLimit)()
		r := &run{FaultsConfig: cfg, platform: startPlatform(b), history: newHistory(), log: faultLog{hits: map[string]int{}}}
		r.awaitService()
		r.began = time.Now()
		fmt.Fprintf(out, "Applying faults for %v, with seed %d.\n", r.Duration, r.Seed)
		r.freezeEachMember()
		r.applyRandomFaults()

		defer b.Limit(recoveryLimit)()
		faultsEnded := time.Now()
		if err := harness.Try(r.awaitService); err != nil {
			b.Must(errors.Join(fmt.Errorf("service did not return: %w", err), r.callers.Stop().Err()))
		}
		b.Must(r.judge(time.Since(faultsEnded), out))
	}))
}

// freezeEachMember freezes etcd's followers and then its leader, with no other fault active. This
// is a separate step because during the random faults another fault nearly always explains a slow
// call. It must come first: after a clock step, timestamps can be so far ahead of the clock that the
// primary never needs to save a bound, and so would not notice a frozen member.
func (r *run) freezeEachMember() {
	// Test the instance that chooses among etcd's members itself. The others go through a link.
	direct := r.tso.direct
	r.Until(direct.Name+" is the primary", func() bool {
		primary := r.tso.holder(r.Ctx, r.tso.electionKey)
		if primary != nil && primary != direct {
			_ = primary.Handover(r.Ctx, direct.Name) // If it fails, the next check tries again.
		}
		return primary == direct
	})
	for i, name := range []string{followerFrozen, followerFrozen, leaderFrozen} {
		r.log.apply(r.Ctx, "etcd", fault{name, func(ctx context.Context, _ random) bool {
			return r.nodes.Freeze(ctx, (i+1)%len(r.nodes), min(r.Duration/10, longestFreeze)) == nil
		}}, random{})
		r.callers.Gap()
	}
}

// applyRandomFaults runs all injectors for the soak's duration, while it reads the workers' entries
// and samples the gauges. It returns once every fault is undone.
func (r *run) applyRandomFaults() {
	ctx, stop := context.WithTimeout(r.Ctx, r.Duration)
	defer stop()
	var tasks []func()
	for i, in := range r.injectors() {
		tasks = append(tasks, func() { r.Must(in.run(ctx, seeded(r.Seed, uint64(i)), &r.log)) })
	}
	every := func(d time.Duration, observe func(context.Context)) {
		tasks = append(tasks, func() {
			for ; ctx.Err() == nil; harness.Sleep(ctx, d) {
				observe(ctx)
			}
		})
	}
	every(2*time.Second, func(ctx context.Context) { attempt(ctx, r.readEntries) }) // If it fails, the next read catches up.
	r.gauges = etcdGauges(r.Testbed)
	for _, g := range r.groups() {
		r.gauges = append(r.gauges, processGauges(g.neverKilled.Process, r.Duration)...)
	}
	for _, g := range r.gauges {
		every(r.Duration/200, g.sampleQuickly)
	}
	r.Parallel(len(tasks), func(i int) { tasks[i]() })
}

// judge prints the results, and returns an error for each check that failed.
func (r *run) judge(recovery time.Duration, out io.Writer) error {
	errs := []error{checkRunning(r.nodes)}
	for _, g := range r.groups() {
		errs = append(errs, g.restartExited())
	}
	// Sample once more, and wait for the answer: in a short run, a fault or a busy machine may have made a
	// gauge unreadable for the last fifth.
	for _, g := range r.gauges {
		g.sample(r.Ctx)
	}
	// Take the workers' output first. Each write that it shows as acknowledged is then either still
	// in etcd or was read earlier.
	for _, worker := range r.workers.started {
		r.history.addOutput(worker.Output())
	}
	r.Until("the workers' entries are read", func() bool { return attempt(r.Ctx, r.readEntries) })
	timestamps, commands := r.callers.Stop(), 0
	for _, n := range r.fleet.Obeyed() {
		commands += n
	}
	errs = append(errs, r.history.check(), timestamps.Err())
	if n := r.fleet.StaleCommands(); n > 0 {
		errs = append(errs, fmt.Errorf("stores obeyed %d commands from a former primary after one from its successor", n))
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	errs = append(errs, r.log.judge(r.Duration, table))
	slow := slices.DeleteFunc(r.callers.Slow(), func(call load.Interval) bool { return call.From.Before(r.began) })
	errs = append(errs, timeline{r.log.faults, r.probe.Outages(), r.Slack}.judge(slow, table))
	fmt.Fprint(table, "\nGAUGE\tEARLY\tLATE\n")
	for _, g := range r.gauges {
		early, late := g.minimums()
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\n", g.name, early, late)
		errs = append(errs, g.check())
	}
	fmt.Fprintf(table, "\n%v\n%d guarded writes acknowledged, and %d writes of a former holder stored\n",
		timestamps, len(r.history.acknowledged), len(r.history.stale))
	fmt.Fprintf(table, "%d terms of workers and tenures of shards\n%d commands obeyed by stores\n", len(r.history.terms), commands)
	fmt.Fprintf(table, "service returned %.1fs after the last fault\n", recovery.Seconds())
	return errors.Join(append(errs, table.Flush())...)
}
