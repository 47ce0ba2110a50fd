package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// manyLeases compares 500 elections with 50.
func manyLeases(ctx context.Context, cfg Config, cluster *kube.Cluster, r *report) error {
	var few, many electionCost
	contender := func(cost *electionCost, leases int) func() error {
		return func() error {
			return withElectorate(ctx, cfg, cluster, func(e electorate) error { return cost.measure(ctx, e, leases) })
		}
	}
	if err := interleave(3, contender(&few, 50), contender(&many, 500)); err != nil {
		return err
	}
	r.compare("electing, per Lease, 500 Leases beside 50: requests", many.requests, few.requests, func(v float64) string { return fmt.Sprintf("%.1f", v) }, noMore)
	r.compare("the same: the controller's CPU", many.cpu, few.cpu, inSeconds, noMore)
	r.compare("the same: its resident memory", many.bytes, few.bytes, inKibibytes, noMore)
	r.row("its requests while those Leases are renewed", fmt.Sprint(few.idle+many.idle), "", "", "0", few.idle+many.idle == 0)
	return nil
}

type electionCost struct {
	requests, cpu, bytes sample // per Lease
	idle                 int
}

func (cost *electionCost) measure(ctx context.Context, e electorate, leases int) (err error) {
	const duration = 40 * time.Second // so that two cores can carry the renewals
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	before := e.Route.Total()
	idleCPU, idleBytes, err := usage(ctx, e.metrics)
	if err != nil {
		return err
	}
	c := &contest{electorate: e, duration: duration}
	defer func() { err = errors.Join(err, c.Close()) }()
	// In batches, so that no ping waits behind a thousand watches being opened.
	for started := 0; started < leases; {
		for range 50 {
			c.lease, started = fmt.Sprint("lease-", started), started+1
			c.stand(ctx, "only", "", "1.0.0")
		}
		if err := lab.Until(ctx, "each has been accepted", func() bool {
			time.Sleep(200 * time.Millisecond)
			var list coordinationv1.LeaseList
			return e.Client.List(ctx, &list, client.InNamespace(e.Namespace)) == nil && len(list.Items) == started &&
				!slices.ContainsFunc(list.Items, func(l coordinationv1.Lease) bool { _, offered := v1alpha1.Offer(&l); return offered })
		}); err != nil {
			return err
		}
	}
	cpu, bytes, err := usage(ctx, e.metrics)
	elected, n := e.Route.Total(), float64(leases)
	cost.requests, cost.cpu, cost.bytes = append(cost.requests, float64(elected-before)/n), append(cost.cpu, (cpu-idleCPU)/n), append(cost.bytes, (bytes-idleBytes)/n)
	time.Sleep(duration/5 + time.Second)
	cost.idle += e.Route.Total() - elected
	return err
}
