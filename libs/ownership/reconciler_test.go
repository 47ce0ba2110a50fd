package ownership_test

import (
	"context"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/libs/ownership"
)

// before is a reconciler as kubebuilder's users write it. A ConfigMap stands in for the
// custom resource, and gets a Deployment of its name.
type before struct {
	client.Client
	template appsv1.DeploymentSpec
}

func (r *before) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var app corev1.ConfigMap
	if err := r.Get(ctx, req.NamespacedName, &app); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	child := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		configure(child, &app, r.template)
		return controllerutil.SetControllerReference(&app, child, r.Scheme())
	})
	return reconcile.Result{}, err
}

// after differs in two lines.
type after struct {
	client.Client
	template appsv1.DeploymentSpec
	guard    *ownership.Guard // one: from ownership.NewGuard
}

func (r *after) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var app corev1.ConfigMap
	if err := r.Get(ctx, req.NamespacedName, &app); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	child := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.guard.For(&app), child, func() error { // two
		configure(child, &app, r.template)
		return controllerutil.SetControllerReference(&app, child, r.Scheme())
	})
	return reconcile.Result{}, err
}

func configure(child *appsv1.Deployment, app *corev1.ConfigMap, template appsv1.DeploymentSpec) {
	if child.CreationTimestamp.IsZero() {
		child.Spec = template
	}
	replicas, _ := strconv.ParseInt(app.Data["replicas"], 10, 32)
	child.Spec.Replicas = ptr.To(int32(replicas))
}

func (f *fixture) request() reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.owner)}
}

func TestUsualReconcilerTakesItsPredecessorsChild(t *testing.T) {
	f := newFixture(t)
	left := f.seed(f.deployment("owner"), f.replaceOwner())
	_, err := (&before{f.cached, f.deployment("").Spec}).Reconcile(f.ctx, f.request())
	if f.ok(err); !metav1.IsControlledBy(f.stored(left), f.owner) {
		t.Error("the plain reconciler did not take the child, so the guarded one's test proves nothing")
	}
}

func TestGuardedReconcilerWaitsForItsPredecessorsChildToGo(t *testing.T) {
	f := newFixture(t)
	left := f.seed(f.deployment("owner"), f.replaceOwner())
	r := &after{f.cached, f.deployment("").Spec, f.guard}
	_, err := r.Reconcile(f.ctx, f.request())
	f.refused(err, ownership.Foreign)
	f.untouched(left)

	f.ok(f.admin.Delete(f.ctx, left))
	f.seed(f.deployment("lets-the-cache-catch-up"), nil)
	for _, step := range []struct {
		replicas string
		requests int64
	}{{"2", 1}, {"3", 1}, {"3", 0}} {
		f.owner.Data = map[string]string{"replicas": step.replicas}
		f.ok(f.admin.Update(f.ctx, f.owner))
		f.awaitCache(f.owner)
		f.requests.Store(0)
		_, err = r.Reconcile(f.ctx, f.request())
		f.ok(err)
		child := &appsv1.Deployment{}
		f.ok(f.admin.Get(f.ctx, f.request().NamespacedName, child))
		if strconv.Itoa(int(*child.Spec.Replicas)) != step.replicas || f.requests.Load() != step.requests {
			t.Errorf("%d replicas after %d requests, want %v", *child.Spec.Replicas, f.requests.Load(), step)
		}
		f.awaitCache(child)
	}
}
