package unguarded

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// An Operator creates and scales a set's children, which it finds by name. It does no
// rolling updates.
type Operator struct {
	// CheckOwner makes it look at a child's controller before it writes.
	CheckOwner bool

	client client.Client
}

// Setup adds the operator to a manager.
func (o *Operator) Setup(mgr manager.Manager, _ string) error {
	o.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.DisaggregatedSet{}).Owns(&lwsv1.LeaderWorkerSet{}).Complete(reconcile.AsReconciler(o.client, o))
}

// Reconcile is one pass over a set.
func (o *Operator) Reconcile(ctx context.Context, set *v1alpha1.DisaggregatedSet) (reconcile.Result, error) {
	revision, ready := disaggregated.Revision(set), int32(0)
	for _, role := range set.Spec.Roles {
		// Delete the child whose slice number is one past the set's last slice. If the set has
		// several slices, also delete the legacy child, whose name has no slice number.
		surplus := []string{disaggregated.ChildName(set.Name, int(set.Spec.Slices), revision, role.Name)}
		if set.Spec.Slices > 1 {
			surplus = append(surplus, fmt.Sprintf("%s-%s-%s", set.Name, revision, role.Name))
		}
		for _, name := range surplus {
			if err := o.remove(ctx, set, name); err != nil {
				return reconcile.Result{}, err
			}
		}
		for slice := range int(set.Spec.Slices) {
			child := sets.Child(set.Namespace, disaggregated.ChildName(set.Name, slice, revision, role.Name), *role.Spec.Replicas, nil)
			child.Spec.LeaderWorkerTemplate = *role.Spec.LeaderWorkerTemplate.DeepCopy()
			if err := o.ensure(ctx, set, child); err != nil {
				return reconcile.Result{}, err
			}
			ready += child.Status.ReadyReplicas
		}
	}
	set.Status.ObservedGeneration, set.Status.ReadyReplicas = set.Generation, ready
	return reconcile.Result{}, o.client.Status().Update(ctx, set)
}

// foreign reports whether someone else controls the child. The child can be replaced between this
// check and the write that follows.
func (o *Operator) foreign(set *v1alpha1.DisaggregatedSet, child client.Object) bool {
	return o.CheckOwner && child.GetUID() != "" && !metav1.IsControlledBy(child, set)
}

func (o *Operator) ensure(ctx context.Context, set *v1alpha1.DisaggregatedSet, child *lwsv1.LeaderWorkerSet) error {
	replicas := *child.Spec.Replicas
	if _, err := controllerutil.CreateOrPatch(ctx, o.client, child, func() error {
		if o.foreign(set, child) {
			return nil
		}
		child.Spec.Replicas = &replicas
		return controllerutil.SetControllerReference(set, child, o.client.Scheme())
	}); err != nil {
		return err
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: child.Name + disaggregated.ServiceSuffix},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
	_, err := controllerutil.CreateOrPatch(ctx, o.client, service, func() error {
		return controllerutil.SetControllerReference(set, service, o.client.Scheme())
	})
	return err
}

func (o *Operator) remove(ctx context.Context, set *v1alpha1.DisaggregatedSet, name string) error {
	child := &lwsv1.LeaderWorkerSet{}
	if err := o.client.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: name}, child); err != nil || o.foreign(set, child) {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(o.client.Delete(ctx, child))
}
