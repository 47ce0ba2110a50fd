package bench

import (
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// An electionCost is what it costs our controller to elect the holders of a number of Leases.
type electionCost struct {
	leases   int
	requests sample // per Lease
	usage
	idleRequests int // while the holders only renew
}

// manyLeases compares 500 elections with 50.
func manyLeases(r run) {
	few, many := &electionCost{leases: 50}, &electionCost{leases: 500}
	interleave(3, func(cost *electionCost) { withController(r, cost.measure) }, few, many)
	const measure = "electing 500 Leases against 50, per Lease: "
	r.compare(measure+"requests", many.requests, few.requests, asCount, atMost(1))
	r.compare(measure+"the controller's CPU", many.cpu, few.cpu, inSeconds, atMost(1))
	r.compare(measure+"the controller's resident memory", many.bytes, few.bytes, inKibibytes, atMost(1))
	idle := few.idleRequests + many.idleRequests
	r.check("the controller's requests while those Leases are renewed", fmt.Sprint(idle), "", "0", idle == 0)
}

func (cost *electionCost) measure(c controller) {
	const duration = 40 * time.Second // long enough that two cores can keep up with the renewals
	defer c.Limit(5 * time.Minute)()
	c.PollInterval = 200 * time.Millisecond
	before, stopTracking := c.route.Total(), cost.track(c.run, c.metrics, cost.leases)
	all := &contest{controller: c, duration: duration}
	defer all.stop()
	// Start in batches, so that no ping waits while a thousand watches are being opened.
	for started := 0; started < cost.leases; {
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
	stopTracking()
	elected := c.route.Total()
	cost.requests.add(float64(elected-before) / float64(cost.leases))
	time.Sleep(duration/5 + time.Second) // Every holder renews at least once.
	cost.idleRequests += c.route.Total() - elected
}
