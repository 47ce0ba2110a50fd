package bench

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// A convergence is what it costs our operator to make a number of sets ready, per set.
type convergence struct {
	sets    int
	seconds sample
	usage
}

// manySets compares 500 sets with 50.
func manySets(r run) {
	few, many := &convergence{sets: 50}, &convergence{sets: 500}
	interleave(3, func(c *convergence) { ourOperator.try(r, 0, c.measure) }, few, many)
	const measure = "converging 500 sets against 50, per set: "
	r.compare(measure+"time", many.seconds, few.seconds, inSeconds, atMost(1))
	r.compare(measure+"the operator's CPU", many.cpu, few.cpu, inSeconds, atMost(1))
	r.compare(measure+"the operator's resident memory", many.bytes, few.bytes, inKibibytes, atMost(1))
}

func (c *convergence) measure(t trial) {
	stopTracking := c.track(t.run, t.metrics, c.sets)
	changes, err := t.Kube.Client.Watch(t.Ctx, &v1alpha1.DisaggregatedSetList{}, client.InNamespace(t.Namespace))
	t.Must(err)
	defer changes.Stop()

	start := time.Now()
	t.Go(func() {
		for n := range c.sets {
			t.Must(t.Kube.Client.Create(t.Ctx, t.set(n, 1, 1)))
		}
	})
	for ready := map[string]bool{}; len(ready) < c.sets; {
		set, ok := (<-changes.ResultChan()).Object.(*v1alpha1.DisaggregatedSet)
		t.Require(ok, "the watch on the sets ended")
		if meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready) {
			ready[set.Name] = true
		}
	}
	c.seconds.add(time.Since(start).Seconds() / float64(c.sets))
	stopTracking()
}
