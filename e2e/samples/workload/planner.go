package workload

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/managed"
)

// A Planner is a controller that carries out a plan: the ConfigMap with the name of its Lease. It
// creates the Secret that the plan wants, deletes the one that it does not, and scales the Deployment
// of that name.
type Planner struct{ Config }

// Run runs one replica. With --fenced it uses libs/candidate. Otherwise it is a stock manager with
// leader election, and uses nothing of Tenure.
func (p *Planner) Run(ctx context.Context, server *rest.Config) error {
	options := manager.Options{
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{p.Namespace: {}}}, Metrics: metricsserver.Options{BindAddress: "0"},
	}
	if p.Fenced {
		c, err := candidate.New(server, p.Config.Config)
		if err != nil {
			return err
		}
		return c.Run(ctx, managed.Work(server, options, p.setup))
	}
	// This is the manager's own lock, with the replica's name where a pod would have its host name.
	options.LeaderElection, options.LeaderElectionResourceLockInterface = true, &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Lease}, Client: coordinationclient.NewForConfigOrDie(server),
		LockConfig: resourcelock.ResourceLockConfig{Identity: p.Name + "_" + rand.Text()},
	}
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &p.LeaseDuration, new(p.LeaseDuration*10/15), new(p.LeaseDuration*2/15)
	mgr, err := manager.New(server, options)
	if err == nil {
		err = p.setup(ctx, mgr)
	}
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "campaigning")
	return mgr.Start(ctx)
}

func (p *Planner) setup(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		if req.Name != p.Lease {
			return reconcile.Result{}, nil
		}
		// A request that has left cannot be called back. So wait for its answer, even after the term.
		return reconcile.Result{}, p.carryOut(context.WithoutCancel(ctx), mgr.GetClient())
	}))
}

func (p *Planner) carryOut(ctx context.Context, c client.Client) error {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: p.Namespace, Name: name} }
	plan := &corev1.ConfigMap{ObjectMeta: named(p.Lease)}
	if err := c.Get(ctx, client.ObjectKeyFromObject(plan), plan); err != nil {
		return client.IgnoreNotFound(err)
	}
	var (
		writes                         sync.WaitGroup
		createErr, deleteErr, scaleErr error
	)
	writes.Go(func() { createErr = c.Create(ctx, &corev1.Secret{ObjectMeta: named(plan.Data["wanted"])}) })
	writes.Go(func() { deleteErr = c.Delete(ctx, &corev1.Secret{ObjectMeta: named(plan.Data["unwanted"])}) })
	writes.Go(func() {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":`+plan.Data["replicas"]+`}}`))
		scaleErr = c.SubResource("scale").Patch(ctx, &appsv1.Deployment{ObjectMeta: named(p.Lease)}, patch, client.WithSubResourceBody(&autoscalingv1.Scale{}))
	})
	writes.Wait()
	err := errors.Join(client.IgnoreAlreadyExists(createErr), client.IgnoreNotFound(deleteErr), scaleErr)
	if err == nil {
		slog.InfoContext(ctx, "plan carried out", "replicas", plan.Data["replicas"])
	}
	return err
}
