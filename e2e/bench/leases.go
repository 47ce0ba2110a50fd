package bench

import (
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// manyLeases compares 500 elections with 50.
func manyLeases(r run) {
	few, many, idle := &cost{objects: 50}, &cost{objects: 500}, 0
	interleave(3, func(spent *cost) { withElectionController(r, func(c controller) { idle += c.elect(spent) }) }, few, many)
	const measure = "electing 500 Leases against 50, per Lease: "
	r.compare(measure+"requests", many.requests, few.requests, asCount, atMost(1))
	r.compare(measure+"the controller's CPU", many.cpu, few.cpu, inSeconds, atMost(1))
	r.compare(measure+"the controller's resident memory", many.bytes, few.bytes, inKibibytes, atMost(1))
	r.check("the controller's requests while those Leases are renewed", fmt.Sprint(idle), "", "0", idle == 0)
}

// elect measures what our controller spends to elect the holders of many Leases. It returns how
// many requests the controller makes afterwards, while the holders only renew.
func (c controller) elect(spent *cost) (idleRequests int) {
	const duration = 40 * time.Second // long enough that two cores can keep up with the renewals
	defer c.Limit(5 * time.Minute)()
	c.PollInterval = 200 * time.Millisecond
	all := &contest{controller: c, duration: duration}
	defer all.stop()
	c.measure(spent, func() {
		// Start in batches, so that no ping waits while a thousand watches are being opened.
		for started := 0; started < spent.objects; {
			for range 50 {
				all.lease, started = fmt.Sprint("lease-", started), started+1
				all.addCandidate("only", "", "1.0.0")
			}
			c.Until("each candidate has accepted its Lease", func() bool {
				var list coordinationv1.LeaseList
				c.Must(c.Kube.Client.List(c.Ctx, &list, client.InNamespace(c.Namespace)))
				return len(list.Items) == started && !slices.ContainsFunc(list.Items, func(l coordinationv1.Lease) bool {
					_, offered := v1alpha1.Offer(&l)
					return offered
				})
			})
		}
	})
	elected := c.route.Total()
	time.Sleep(duration/5 + time.Second) // Every holder renews at least once.
	return c.route.Total() - elected
}
