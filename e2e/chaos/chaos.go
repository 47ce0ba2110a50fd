// Package chaos runs the platform as real processes under random faults, records what
// happens, and checks that history against the guarantees.
//
// A seed fixes the order of the faults, their targets and their lengths. It cannot fix how
// they interleave with the processes, so a failure may take several runs to repeat.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
)

// recovery is how long service may take to return once the faults have stopped.
const recovery = 2 * time.Minute

// Config describes a soak.
type Config struct {
	Seed     uint64
	Duration time.Duration
	// Slack is how long a call for a timestamp may take beyond what the faults in force explain.
	Slack time.Duration
}

// A run is one soak.
type run struct {
	Config
	platform
	history *history
	gauges  []*gauge
	log     faultLog
	began   time.Time // when the platform first served
}

// Run applies faults for a while, prints what it counted, and fails if a guarantee broke.
func Run(ctx context.Context, programs lab.Programs, cfg Config, out io.Writer) (err error) {
	r := &run{Config: cfg, history: newHistory(), log: faultLog{hits: map[string]int{}}}
	if r.lab, err = lab.Empty(programs); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s%w\nrepeat it with: make soak SOAKFLAGS='--runs 0 --seed %d --duration %v --slack %v'",
				r.lab.Logs(), err, r.Seed, r.Duration, r.Slack)
		}
		err = errors.Join(err, r.lab.Close())
	}()
	ctx, cancel := context.WithTimeout(ctx, r.Duration+3*recovery)
	defer cancel()
	if err := r.start(ctx); err != nil {
		return err
	}
	if err := r.awaitService(ctx); err != nil {
		return err
	}
	r.began = time.Now()
	fmt.Fprintf(out, "Applying faults for %v, with seed %d.\n", r.Duration, r.Seed)
	if err := r.freezeEachMember(ctx); err != nil {
		return err
	}
	if err := r.endure(ctx); err != nil {
		return err
	}

	ctx, cancel = context.WithTimeout(ctx, recovery)
	defer cancel()
	calm := time.Now()
	if err := r.awaitService(ctx); err != nil {
		return errors.Join(fmt.Errorf("service did not return: %w", err), r.callers.Stop().Err())
	}
	recovered, errs := time.Since(calm), []error{r.check()}
	for _, t := range r.troupes() {
		errs = append(errs, t.revive())
	}
	// So that a short run does not end on a fault that hid a process from its gauge.
	for _, g := range r.gauges {
		g.sample(ctx)
	}
	for name, n := range r.log.hits {
		if n == 0 && r.Duration >= 5*time.Minute {
			errs = append(errs, fmt.Errorf("the fault %q never found its mark", name))
		}
	}
	return errors.Join(append(errs, r.judge(ctx, recovered, out))...)
}

// endure returns once every fault is undone.
func (r *run) endure(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, r.Duration)
	defer stop()
	lanes := []lane{r.etcdLane(), storesLane(r.fleet)}
	r.gauges = etcdGauges(r.lab)
	for _, t := range r.troupes() {
		lanes, r.gauges = append(lanes, t.lane()), append(r.gauges, processGauges(t.actors[0].Process, r.Duration)...)
	}

	var tasks sync.WaitGroup
	every := func(d time.Duration, do func()) {
		tasks.Go(func() {
			for ; ctx.Err() == nil; sleep(ctx, d) {
				do()
			}
		})
	}
	every(2*time.Second, func() { _ = r.history.audit(ctx, r.lab.Client) }) // What it misses, the next finds.
	for _, g := range r.gauges {
		every(r.Duration/200, func() { g.sample(ctx) })
	}
	errs := make([]error, len(lanes))
	for i, l := range lanes {
		tasks.Go(func() {
			defer stop()
			errs[i] = l.run(ctx, rand.New(rand.NewPCG(r.Seed, uint64(i))), &r.log) //nolint:gosec // It must repeat.
		})
	}
	tasks.Wait()
	return errors.Join(errs...)
}

// freezeEachMember freezes etcd's followers and then its leader while no other fault is in force.
// Among the random faults, one that excuses a longer gap nearly always is. It must come first:
// after a clock step, timestamps can be so far ahead of the clock that no bound needs saving.
func (r *run) freezeEachMember(ctx context.Context) error {
	// Only the last actor chooses among etcd's members. A link does that for the others.
	direct := r.tso.actors[len(r.tso.actors)-1]
	if err := lab.Until(ctx, direct.name+" is the primary", func() bool {
		primary := r.tso.holder(ctx, r.tso.seat())
		if primary != nil && primary != direct {
			_ = lab.Instance{Address: primary.address}.Handover(ctx, direct.name) // The next look tells.
		}
		return primary == direct
	}); err != nil {
		return err
	}
	for i, name := range []string{followerFrozen, followerFrozen, leaderFrozen} {
		freeze := func() error { return r.freeze(ctx, (i+1)%len(r.nodes), min(r.Duration/10, longestFreeze)) }
		if err := r.log.apply(ctx, "etcd", name, freeze); err != nil {
			return err
		}
		if _, err := r.callers.Gap(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) judge(ctx context.Context, recovered time.Duration, out io.Writer) error {
	// All that was acknowledged by now is in etcd, or was audited.
	for _, a := range r.workers.actors {
		for _, life := range a.lives {
			r.history.hear(life.Output())
		}
	}
	if err := lab.Until(ctx, "the ledgers are read", func() bool { return r.history.audit(ctx, r.lab.Client) == nil }); err != nil {
		return err
	}
	timestamps, commands := r.callers.Stop(), 0
	for _, n := range r.fleet.Obeyed() {
		commands += n
	}
	errs := []error{r.history.check(), timestamps.Err()}
	if n := r.fleet.Misled(); n > 0 {
		errs = append(errs, fmt.Errorf("stores obeyed %d commands of a primary after its successor's", n))
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nFAULT\tTIMES\n")
	for _, name := range slices.Sorted(maps.Keys(r.log.hits)) {
		fmt.Fprintf(table, "%s\t%d\n", name, r.log.hits[name])
	}
	slow := slices.DeleteFunc(r.callers.Slow(), func(call load.Interval) bool { return call.From.Before(r.began) })
	errs = append(errs, timeline{r.log.faults, r.probe.Outages(), r.Slack}.judge(slow, table))
	fmt.Fprint(table, "\nGAUGE\tEARLY\tLATE\n")
	for _, g := range r.gauges {
		early, late := g.levels()
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\n", g.name, early, late)
		errs = append(errs, g.check())
	}
	fmt.Fprintf(table, "\n%v\n%d guarded writes acknowledged, and %d of an old holder landed\n%d terms of workers\n%d commands obeyed by stores\n",
		timestamps, len(r.history.acknowledged), len(r.history.stale), len(r.history.terms), commands)
	fmt.Fprintf(table, "service returned %.1fs after the last fault\n", recovered.Seconds())
	return errors.Join(append(errs, table.Flush())...)
}
