package races

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// idlePods is the template of every pod in these races. The pods run only on kind.
func idlePods() lwsv1.LeaderWorkerTemplate {
	return lwsv1.LeaderWorkerTemplate{WorkerTemplate: corev1.PodTemplateSpec{Spec: kind.PodSpec("tenure-demo", "idle")}}
}

// createSet creates a DisaggregatedSet named llm, with the replicas of its two roles.
func (r *run) createSet(sliceCount, prefill, decode int32) *v1alpha1.DisaggregatedSet {
	set := sets.Set(r.Namespace, "llm", prefill, decode)
	set.Spec.Slices = sliceCount
	for i := range set.Spec.Roles {
		set.Spec.Roles[i].Spec.LeaderWorkerTemplate = idlePods()
	}
	r.Must(r.Kube.Client.Create(r.Ctx, set))
	return set
}

// createChild creates a LeaderWorkerSet with no replicas. Its owner may be nil.
func (r *run) createChild(name string, owner *v1alpha1.DisaggregatedSet) *lwsv1.LeaderWorkerSet {
	child := sets.Child(r.Namespace, name, 0, owner)
	child.Spec.LeaderWorkerTemplate = idlePods()
	r.Must(r.Kube.Client.Create(r.Ctx, child))
	return child
}

// awaitReady waits for a child's pods, or marks them ready in an environment that runs no pods.
func (r *run) awaitReady(child *lwsv1.LeaderWorkerSet) {
	if !r.Env.RunsPods() {
		child.Status.ReadyReplicas = *child.Spec.Replicas
		r.Must(r.Kube.Client.Status().Update(r.Ctx, child))
	}
	r.Until(child.Name+" is ready", func() bool { return r.stillExists(child, child) && child.Status.ReadyReplicas == *child.Spec.Replicas })
}

// deleteKeepingChildren deletes an owner, and keeps its children in place with a finalizer.
// removeChildren lets the garbage collector delete them, or deletes them itself if there is none.
func (r *run) deleteKeepingChildren(owner client.Object, children ...client.Object) (removeChildren func()) {
	setFinalizers := func(list string) {
		for _, child := range children {
			r.Must(client.IgnoreNotFound(r.Kube.Client.Patch(r.Ctx, child, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":`+list+`}}`)))))
		}
	}
	setFinalizers(`["tenure.example.com/race"]`)
	r.Must(r.Kube.Client.Delete(r.Ctx, owner))
	for _, child := range children {
		r.Until("the garbage collector tries to delete "+child.GetName(), func() bool {
			return !r.Env.RunsPods() || (r.stillExists(child, child) && child.GetDeletionTimestamp() != nil)
		})
	}
	return func() {
		for _, child := range children {
			if !r.Env.RunsPods() {
				r.Must(client.IgnoreNotFound(r.Kube.Client.Delete(r.Ctx, child)))
			}
		}
		setFinalizers("null")
	}
}

// startOperator starts the operator, with a proxy of its own to the API server. Only the unguarded
// operator gets the flags.
func (r *run) startOperator(unguardedFlags ...string) (*harness.Process, harness.Route) {
	route, unguarded := r.Route(r.Kube.Operator), "unguarded-operator "+strings.Join(unguardedFlags, " ")
	return r.startVariant("operator", "ownership-operator", unguarded, route.Flags...), route
}

// awaitReconciled waits until the operator has reported on the set's spec.
func (r *run) awaitReconciled(set *v1alpha1.DisaggregatedSet) {
	r.Until("the operator has reconciled the set", func() bool {
		r.Must(r.Kube.Client.Get(r.Ctx, client.ObjectKeyFromObject(set), set))
		return set.Status.ObservedGeneration == set.Generation
	})
}

// children lists the namespace's LeaderWorkerSets and Services, except the Services that
// LeaderWorkerSet's own controller creates.
func (r *run) children() ([]lwsv1.LeaderWorkerSet, []corev1.Service) {
	var (
		children lwsv1.LeaderWorkerSetList
		services corev1.ServiceList
	)
	r.Must(r.Kube.Client.List(r.Ctx, &children, client.InNamespace(r.Namespace)))
	r.Must(r.Kube.Client.List(r.Ctx, &services, client.InNamespace(r.Namespace)))
	return children.Items, slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return !strings.HasSuffix(s.Name, disaggregated.ServiceSuffix) })
}

// stillExists reads the object that has obj's name into now, and reports whether it has obj's UID.
func (r *run) stillExists(obj, now client.Object) bool {
	uid := obj.GetUID()
	err := r.Kube.Client.Get(r.Ctx, client.ObjectKeyFromObject(obj), now)
	if apierrors.IsNotFound(err) {
		return false
	}
	r.Must(err)
	return now.GetUID() == uid
}
