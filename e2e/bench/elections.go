package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/workload"
	"github.com/tenure/tenure/libs/candidate"
)

// electionLease is the duration that the built-in controller itself writes.
const electionLease = 5 * time.Second

// An electorate is a namespace with our controller in it.
type electorate struct {
	*kube.Cluster
	lab.Tenant
	metrics string
}

func withElectorate(ctx context.Context, cfg Config, cluster *kube.Cluster, use func(electorate) error) (err error) {
	e := electorate{Cluster: cluster}
	if e.Tenant, err = cfg.Programs.NewTenant(ctx, cluster, cluster.Elector); err != nil {
		return err
	}
	l := e.Lab
	defer func() { err = errors.Join(err, l.Close()) }()
	if e.metrics, err = l.ReservePort(ctx); err != nil {
		return err
	}
	p, err := l.Run("controller", "election-controller", append(e.Route.Flags, "--metrics-bind-address="+e.metrics)...)
	if err == nil {
		_, err = p.AwaitLog(ctx, "msg=electing")
	}
	if err != nil {
		return err
	}
	return use(e)
}

// A contest is one Lease.
type contest struct {
	workload.Roster
	electorate
	election workload.Election
	lease    string
	duration time.Duration
}

func (c *contest) stand(ctx context.Context, name, emulation, binary string) *workload.Replica {
	return c.Start(ctx, c.Admin, c.election, candidate.Config{
		Namespace: c.Namespace, Lease: c.lease, Name: c.lease + "-" + name, EmulationVersion: emulation, BinaryVersion: binary, LeaseDuration: c.duration,
	})
}

// until waits until a candidate works, and returns how long after from it began.
func (c *contest) until(ctx context.Context, name string, from time.Time) (float64, error) {
	var shift workload.Shift
	err := lab.Until(ctx, c.lease+"-"+name+" works", func() bool {
		shift = c.Working()
		return shift.Name == c.lease+"-"+name
	})
	return shift.Start.Sub(from).Seconds(), err
}

// The sides are ours, and the built-in controller with client-go's candidates.
var sides = [...]workload.Election{workload.Tenure, workload.Native}

// inParallel runs n contests on each side, all at once.
func (e electorate) inParallel(ctx context.Context, name string, n int, play func(ctx context.Context, side, i int, c *contest) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	var all sync.WaitGroup
	errs := make([]error, len(sides)*n)
	for side, election := range sides {
		for i := range n {
			all.Go(func() {
				c := &contest{electorate: e, election: election, lease: fmt.Sprintf("%s-%d-%d", name, side, i), duration: electionLease}
				errs[side*n+i] = errors.Join(play(ctx, side, i, c), c.Close())
			})
		}
	}
	all.Wait()
	return errors.Join(errs...)
}

func elections(ctx context.Context, cfg Config, r *report) (err error) {
	klog.SetLogger(logr.Discard())
	cluster, err := cfg.Programs.StartKube(ctx, kube.GateOn)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := withElectorate(ctx, cfg, cluster, func(e electorate) error { return errors.Join(e.winners(ctx, r), e.changeovers(ctx, r)) }); err != nil {
		return err
	}
	return manyLeases(ctx, cfg, cluster, r)
}

// winners gives both sides the same sets of four, and compares who leads in the end.
func (e electorate) winners(ctx context.Context, r *report) error {
	const sets = 12
	var winners [len(sides)][sets]string
	if err := e.inParallel(ctx, "winner", sets, func(ctx context.Context, side, i int, c *contest) error {
		// Distinct pairs of versions, on both sides of where text and numbers order differently.
		for name, pair := range rand.New(rand.NewPCG(1, uint64(i))).Perm(16)[:4] { //nolint:gosec // The same on both sides.
			c.stand(ctx, fmt.Sprint(name), fmt.Sprintf("1.%d.0", 8+pair/4), fmt.Sprintf("1.11.%d", 8+pair%4))
		}
		return lab.Until(ctx, c.lease+" has settled", func() bool {
			shift := c.Working()
			winners[side][i] = strings.TrimPrefix(shift.Name, c.lease)
			return shift.Name != "" && time.Since(shift.Start) > 4*electionLease
		})
	}); err != nil {
		return err
	}
	same := 0
	for i := range sets {
		if winners[0][i] == winners[1][i] {
			same++
		}
	}
	r.row("generated candidate sets with the built-in controller's winner", fmt.Sprintf("%d of %d", same, sets), "", "", "all", same == sets)
	return nil
}

func (e electorate) changeovers(ctx context.Context, r *report) error {
	const runs = 11
	var handover, failover, overlaps [len(sides)][runs]float64
	if err := e.inParallel(ctx, "change", runs, func(ctx context.Context, side, i int, c *contest) (err error) {
		// Each change comes at another point between renewals, and after all timers have settled.
		settle := func() { time.Sleep(2*electionLease + time.Duration(i)*electionLease/runs) }
		c.stand(ctx, "newer", "1.2.0", "1.2.0")
		if _, err := c.until(ctx, "newer", time.Now()); err != nil {
			return err
		}
		settle()
		start := time.Now()
		older := c.stand(ctx, "older", "1.1.0", "1.1.0")
		if handover[side][i], err = c.until(ctx, "older", start); err != nil {
			return err
		}
		settle()
		start = time.Now()
		older.Crash()
		failover[side][i], err = c.until(ctx, "newer", start)
		overlaps[side][i] = float64(c.Overlaps())
		return err
	}); err != nil {
		return err
	}
	r.compare("handover to a better candidate", handover[0][:], handover[1][:], inSeconds, target{"≤ 0.2x", func(ratio, _ float64) bool { return ratio <= 0.2 }})
	r.compare("failover after a crash, 5 s Lease", failover[0][:], failover[1][:], inSeconds, noMore)
	most := func(side int) float64 { return slices.Max(overlaps[side][:]) }
	r.row("most overlaps of work in one of those runs", fmt.Sprint(most(0)), fmt.Sprint(most(1)), "", "0", most(0) == 0)
	return nil
}
