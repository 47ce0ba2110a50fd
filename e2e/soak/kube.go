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
)

const (
	leaseDuration = 5 * time.Second
	window        = time.Second // the election controller's
	// failoverLimit is how long it may take until the workers have a new leader, after a single fault.
	failoverLimit = leaseDuration + 2*window
	// fallbackAfter is so long that the workers' fallback cannot meet failoverLimit for the controller.
	fallbackAfter = 12 * time.Second

	// A round is a stretch of random faults, after which all are undone.
	roundLength = 30 * time.Second
	// roundLimit is how long it may then take until each election has a leader at work. client-go takes
	// 20 s to replace the election controller's own leader, and after failures its watches wait for up to a
	// minute. An API server that has just started can refuse the operator's creates for 30 s.
	roundLimit = 90 * time.Second
)

// A kubeRun is the state of one call of [Kubernetes].
type kubeRun struct {
	FaultsConfig
	*cluster
	log                        faultLog
	failovers                  []failover
	workerWaits, operatorWaits []time.Duration // after each round
}

type failover struct {
	fault string
	took  time.Duration
}

// Kubernetes runs the election controller, the operator and a fenced sample workload on a real API
// server. It applies faults for a while, prints what it counted, and fails if a guarantee was broken.
//
// previous, unless it is empty, has the programs of an earlier release. Upgrades then go to and fro
// between that release and this one.
func Kubernetes(ctx context.Context, programs, previous harness.Local, cfg FaultsConfig, out io.Writer) error {
	return cfg.withCommand("kubernetes", harness.RunTestbed(ctx, programs, func(b *harness.Testbed) {
		b.PollInterval = 50 * time.Millisecond
		lift := b.Limit(5 * time.Minute)
		r := &kubeRun{FaultsConfig: cfg, cluster: startCluster(b, previous, cfg.Slack), log: faultLog{hits: map[string]int{}}}
		fmt.Fprintf(out, "Applying faults on Kubernetes for %v, with seed %d.\n", r.Duration, r.Seed)
		r.applySingleFaults()
		lift()
		for round, end := uint64(0), time.Now().Add(r.Duration); time.Now().Before(end) && r.violations() == nil; round++ {
			r.applyRound(round, min(roundLength, r.Duration))
		}
		b.Must(r.judge(out))
	}))
}

// applySingleFaults tests each guard once, with no other fault active. Only then is it known how soon
// there must be a new leader.
func (r *kubeRun) applySingleFaults() {
	r.Require(r.owners.swapChild(r.Ctx, seeded(r.Seed, 0)), "the operator did not repair a Service")
	r.owners.recreate(r.Ctx, seeded(r.Seed, 0))
	r.failOver("frozen with a write on its way", func(leader *pod) (undo func()) {
		write := r.workers.holdWrite(r.Ctx, leader)
		r.Must(write.Wait())
		r.Must(leader.Freeze())
		return func() {
			harness.Sleep(r.Ctx, r.Slack+time.Second)
			r.Must(errors.Join(write.Deliver(), leader.Resume()))
		}
	})
	r.failOver("cut off, and its Lease deleted", func(leader *pod) (undo func()) {
		leader.link.cut()
		r.Must(r.Kube.Client.Delete(r.Ctx, r.workers.leaseObject()))
		return leader.link.heal
	})
	r.failOver("killed", func(leader *pod) (undo func()) {
		leader.Kill()
		return func() { r.workers.start(leader) }
	})
}

// failOver applies a fault to the workers' leader, and undoes it once another worker has written.
func (r *kubeRun) failOver(name string, apply func(leader *pod) (undo func())) {
	leader := r.workers.awaitSettled()
	undo, began := apply(leader), time.Now()
	ctx, cancel := context.WithTimeout(r.Ctx, failoverLimit+r.Slack)
	defer cancel()
	err := harness.Poll(ctx, r.PollInterval, "another worker writes", func() bool {
		writer := r.workers.writes.writerSince(began)
		return writer != "" && writer != leader.name
	})
	r.failovers = append(r.failovers, failover{name, time.Since(began)})
	undo()
	r.Require(err == nil, "nobody led within %v after %s was %s", failoverLimit+r.Slack, leader.name, name)
}

// applyRound runs all injectors for a while, and then waits for the leaders to be at work again.
func (r *kubeRun) applyRound(round uint64, length time.Duration) {
	defer r.Limit(length + 3*roundLimit)()
	ctx, stop := context.WithTimeout(r.Ctx, length)
	defer stop()
	injectors := r.injectors()
	r.Parallel(len(injectors), func(i int) { r.Must(injectors[i].run(ctx, seeded(r.Seed, round<<8+uint64(i)), &r.log)) })

	undone := time.Now()
	ctx, cancel := context.WithTimeout(r.Ctx, roundLimit+r.Slack)
	defer cancel()
	await := func(what string, cond func() bool) time.Duration {
		err := harness.Poll(ctx, r.PollInterval, what, func() bool {
			r.Must(r.restartExited())
			return cond()
		})
		r.Require(err == nil, "nobody led within %v after round %d: %w", roundLimit+r.Slack, round, err)
		return time.Since(undone)
	}
	r.owners.scale(r.Ctx, random{})
	r.workerWaits = append(r.workerWaits, await("a worker writes", func() bool { return r.workers.writes.writerSince(undone) != "" }))
	r.operatorWaits = append(r.operatorWaits, await("the operator has scaled the set", r.owners.converged))
}

func (r *kubeRun) terms() servedTerms {
	terms := servedTerms{}
	for _, worker := range r.workers.started {
		terms.addOutput(worker.Output())
	}
	return terms
}

// violations returns an error if a guarantee has been broken so far.
func (r *kubeRun) violations() error {
	return errors.Join(
		firstTen(r.terms().overlaps()), firstTen(r.owners.children.violations()),
		firstTen(r.workers.writes.judge(r.Slack).violations), firstTen(r.operators.writes.judge(r.Slack).violations))
}

// judge prints the results, and returns an error for each check that failed.
func (r *kubeRun) judge(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	err := errors.Join(r.violations(), r.log.judge(r.Duration, table))

	fmt.Fprint(table, "\nUNTIL A LEADER WORKS\tMEDIAN\tLONGEST\tALLOWED\n")
	row := func(name string, waits []time.Duration, limit time.Duration) {
		if slices.Sort(waits); len(waits) > 0 {
			fmt.Fprintf(table, "%s\t%.1fs\t%.1fs\t%v\n", name, waits[len(waits)/2].Seconds(), slices.Max(waits).Seconds(), limit+r.Slack)
		}
	}
	for _, f := range r.failovers {
		row("a worker is "+f.fault, []time.Duration{f.took}, failoverLimit)
	}
	row(fmt.Sprintf("workers, after each of %d rounds", len(r.workerWaits)), r.workerWaits, roundLimit)
	row("operators, after each round", r.operatorWaits, roundLimit)

	fmt.Fprint(table, "\nWRITES\tFORBIDDEN\tADMITTED\tOF THOSE, WITH NO LEASE\tJUST AFTER A TAKEOVER\tAT MOST\n")
	for _, g := range []*podGroup{r.workers, r.operators} {
		v := g.writes.judge(r.Slack)
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%v\n", g.name, v.refused, v.admitted, v.withoutLease, v.late, v.latest.Round(time.Millisecond))
	}
	fmt.Fprintf(table, "\n%d terms of workers\n%d changes to children\n", len(r.terms()), r.owners.children.count())
	for _, g := range r.groups() {
		fmt.Fprintf(table, "%s exited by itself %d times\n", g.name, g.exits)
	}
	return errors.Join(err, table.Flush())
}
