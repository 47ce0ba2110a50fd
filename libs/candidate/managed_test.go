package candidate_test

import (
	"context"
	"errors"
	"net"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/managed"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestEachTermHasAManagerThatStopsBeforeTheRelease(t *testing.T) {
	f := newFixture(t)
	f.ok(admin.Create(f.ctx, &corev1.ConfigMap{ObjectMeta: f.meta("to-reconcile")}))
	reconciles := make(chan term, 9)
	options := manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{f.namespace: {}}}}
	f.run(f.config("a"), managed.Work(server, options, func(_ context.Context, mgr manager.Manager) error {
		return builder.ControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			r := term{Term: candidate.TermFrom(ctx), ctx: ctx, finish: make(chan struct{})}
			reconciles <- r
			select {
			case <-r.finish:
			case <-f.ctx.Done():
			}
			return reconcile.Result{}, nil
		}))
	}))

	var terms []term
	for range 2 {
		f.offer("a", v1alpha1.PredecessorReleased)
		r := await(f, reconciles)
		f.prefer("b")
		await(f, r.ctx.Done())
		f.awaitRenewals(1)
		f.ok(r.Check())
		close(r.finish)
		f.until("it releases", func() bool { return v1alpha1.Released(f.lease()) })
		terms = append(terms, r)
	}
	f.requireLargerToken(terms[0], terms[1])
}

func TestTermThatEndsDuringSetUpLeavesNoPortBound(t *testing.T) {
	f := newFixture(t)
	free, err := new(net.ListenConfig).Listen(f.ctx, "tcp", "127.0.0.1:0")
	f.ok(err)
	f.ok(free.Close())
	options := manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}, HealthProbeBindAddress: free.Addr().String()}
	work := managed.Work(server, options, func(context.Context, manager.Manager) error { return candidate.ErrLost })
	for range 2 {
		if err := work(f.ctx, nil); !errors.Is(err, candidate.ErrLost) {
			t.Fatal(err)
		}
	}
}

// A slowRunnable needs no leader election, so a manager waits for it before it stops its
// controllers.
type slowRunnable struct{ until <-chan struct{} }

func (l slowRunnable) Start(context.Context) error { <-l.until; return nil }
func (slowRunnable) NeedLeaderElection() bool      { return false }

func TestLostTermStopsTheControllersAtOnce(t *testing.T) {
	f := newFixture(t)
	started := make(chan context.Context, 1)
	f.run(f.config("a"), managed.Work(server, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}}, func(_ context.Context, mgr manager.Manager) error {
		return errors.Join(mgr.Add(slowRunnable{f.ctx.Done()}), mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			started <- ctx
			<-ctx.Done()
			return nil
		})))
	}))
	f.offer("a", v1alpha1.PredecessorReleased)
	controller := await(f, started)
	f.offer("b", v1alpha1.PredecessorUnknown)
	await(f, controller.Done())
	f.ok(f.ctx.Err())
}
