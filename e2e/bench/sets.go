package bench

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// manySets compares 500 sets with 50.
func manySets(r run) {
	few, many := &cost{objects: 50}, &cost{objects: 500}
	interleave(3, func(spent *cost) { tryOurOperator(r, 0, func(t trial) { t.converge(spent) }) }, few, many)
	const measure = "converging 500 sets against 50, per set: "
	r.compare(measure+"time", many.seconds, few.seconds, inSeconds, atMost(1))
	r.compare(measure+"the operator's CPU", many.cpu, few.cpu, inSeconds, atMost(1))
	r.compare(measure+"the operator's resident memory", many.bytes, few.bytes, inKibibytes, atMost(1))
}

// converge creates sets, and measures what our operator spends until all are ready.
func (t trial) converge(spent *cost) {
	changes, err := t.Kube.Client.Watch(t.Ctx, &v1alpha1.DisaggregatedSetList{}, client.InNamespace(t.Namespace))
	t.Must(err)
	defer changes.Stop()
	t.measure(spent, func() {
		t.Go(func() {
			for n := range spent.objects {
				t.Must(t.Kube.Client.Create(t.Ctx, t.set(n, 1, 1)))
			}
		})
		for ready := map[string]bool{}; len(ready) < spent.objects; {
			set, ok := (<-changes.ResultChan()).Object.(*v1alpha1.DisaggregatedSet)
			t.Require(ok, "the watch on the sets ended")
			if meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready) {
				ready[set.Name] = true
			}
		}
	})
}
