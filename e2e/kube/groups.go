package kube

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
)

// NewManager returns a manager for one namespace, that serves nothing. Its runnables
// get the values of base.
func NewManager(base context.Context, cfg *rest.Config, namespace string, workers int) (manager.Manager, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	return manager.New(cfg, manager.Options{
		Scheme: newScheme(), BaseContext: func() context.Context { return context.WithoutCancel(base) },
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: workers},
	})
}

// BrokenImage is one whose simulated groups never become ready.
const BrokenImage = "broken"

// SimulateGroups stands in for the LeaderWorkerSet controller and the kubelets, until
// stop is called. It first reports a child's groups, and then one more as ready after
// each pause.
func (c *Cluster) SimulateGroups(ctx context.Context, namespace string, pause time.Duration) (stop func(), err error) {
	mgr, err := NewManager(ctx, c.Admin, namespace, 16)
	if err != nil {
		return nil, err
	}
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
		return reconcile.Result{}, nil // The change that won brings it back here.
	}
	if err := builder.ControllerManagedBy(mgr).For(&lwsv1.LeaderWorkerSet{}).Complete(reconcile.Func(step)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = mgr.Start(ctx) }) // If it fails, nothing gets ready.
	return func() { cancel(); running.Wait() }, nil
}
