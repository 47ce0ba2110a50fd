package bench

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// A growth is what it took the operator to converge, for each set.
type growth struct{ seconds, cpu, bytes sample }

// manySets compares 500 sets with 50.
func manySets(ctx context.Context, cfg Config, cluster *kube.Cluster, r *report) error {
	var few, many growth
	contender := func(g *growth, sets int) func() error {
		return func() error {
			return ourOperator.try(ctx, cfg, cluster, 0, func(t *trial) error { return g.measure(ctx, t, sets) })
		}
	}
	if err := interleave(3, contender(&few, 50), contender(&many, 500)); err != nil {
		return err
	}
	r.compare("converging, per set, 500 sets beside 50: time", many.seconds, few.seconds, inSeconds, noMore)
	r.compare("the same: the operator's CPU", many.cpu, few.cpu, inSeconds, noMore)
	r.compare("the same: its resident memory", many.bytes, few.bytes, inKibibytes, noMore)
	return nil
}

func (g *growth) measure(ctx context.Context, t *trial, sets int) error {
	idleCPU, idleBytes, err := usage(ctx, t.metrics)
	if err != nil {
		return err
	}
	changes, err := t.Client.Watch(ctx, &v1alpha1.DisaggregatedSetList{}, client.InNamespace(t.Namespace))
	if err != nil {
		return err
	}
	defer changes.Stop()

	start, created := time.Now(), make(chan error, 1)
	go func() {
		var err error
		for n := 0; n < sets && err == nil; n++ {
			if err = t.Client.Create(ctx, t.set(n, 1, 1)); err != nil {
				changes.Stop()
			}
		}
		created <- err
	}()
	for ready := map[string]bool{}; len(ready) < sets; {
		set, ok := (<-changes.ResultChan()).Object.(*v1alpha1.DisaggregatedSet)
		if !ok {
			return errors.Join(errors.New("the watch ended"), <-created)
		}
		if meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready) {
			ready[set.Name] = true
		}
	}
	took, n := time.Since(start).Seconds(), float64(sets)
	cpu, bytes, err := usage(ctx, t.metrics)
	g.seconds, g.cpu, g.bytes = append(g.seconds, took/n), append(g.cpu, (cpu-idleCPU)/n), append(g.bytes, (bytes-idleBytes)/n)
	return errors.Join(err, <-created)
}
