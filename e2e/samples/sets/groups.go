package sets

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
)

// BrokenImage is an image whose simulated groups never become ready.
const BrokenImage = "broken"

// SimulateGroups stands in for the LeaderWorkerSet controller and the kubelets in the testbed's
// namespace. It first reports a child's groups as created, and then one more as ready after each pause.
func SimulateGroups(b *harness.Testbed, pause time.Duration) {
	mgr, err := apiserver.NewManager(b.Ctx, b.Kube.Admin, b.Namespace, 16)
	b.Must(err)
	step := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		var child lwsv1.LeaderWorkerSet
		if err := mgr.GetClient().Get(ctx, req.NamespacedName, &child); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		switch status, want := &child.Status, *child.Spec.Replicas; {
		case status.ObservedGeneration != child.Generation:
			status.ObservedGeneration, status.Replicas, status.UpdatedReplicas, status.ReadyReplicas = child.Generation, want, want, min(status.ReadyReplicas, want)
		case status.ReadyReplicas < want && child.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Containers[0].Image != BrokenImage:
			time.Sleep(pause)
			status.ReadyReplicas++
		default:
			return reconcile.Result{}, nil
		}
		if err := mgr.GetClient().Status().Update(ctx, &child); !apierrors.IsConflict(err) {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return reconcile.Result{}, nil // The conflicting write triggers another reconcile.
	}
	b.Must(builder.ControllerManagedBy(mgr).For(&lwsv1.LeaderWorkerSet{}).Complete(reconcile.Func(step)))
	b.Go(func() { _ = mgr.Start(b.Ctx) }) // If it fails, nothing becomes ready.
}
