// Package sets builds sample DisaggregatedSets and their children, and simulates their pods.
package sets

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

func template(image string) lwsv1.LeaderWorkerTemplate {
	return lwsv1.LeaderWorkerTemplate{WorkerTemplate: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: image}}}}}
}

// Role returns a role whose groups are one pod each.
func Role(name string, replicas int32) v1alpha1.Role {
	return v1alpha1.Role{Name: name, Spec: v1alpha1.RoleSpec{Replicas: &replicas, LeaderWorkerTemplate: template("v1")}}
}

// Set returns a set with the roles prefill and decode.
func Set(namespace, name string, prefill, decode int32) *v1alpha1.DisaggregatedSet {
	return &v1alpha1.DisaggregatedSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.DisaggregatedSetSpec{Roles: []v1alpha1.Role{Role("prefill", prefill), Role("decode", decode)}},
	}
}

// SetImage changes the image of a set's first role.
func SetImage(set *v1alpha1.DisaggregatedSet, image string) {
	set.Spec.Roles[0].Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Containers[0].Image = image
}

// Edit reads the set, calls change and writes the set back. It starts again after a conflict.
func Edit(b *harness.Testbed, set *v1alpha1.DisaggregatedSet, change func()) {
	key := client.ObjectKeyFromObject(set)
	b.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		*set = v1alpha1.DisaggregatedSet{}
		b.Must(b.Kube.Client.Get(b.Ctx, key, set))
		change()
		return b.Kube.Client.Update(b.Ctx, set)
	}))
}

// Child returns a LeaderWorkerSet that owner controls. Owner may be nil.
func Child(namespace, name string, replicas int32, owner *v1alpha1.DisaggregatedSet) *lwsv1.LeaderWorkerSet {
	child := &lwsv1.LeaderWorkerSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: lwsv1.LeaderWorkerSetSpec{
		Replicas: &replicas, LeaderWorkerTemplate: template("v1"), StartupPolicy: lwsv1.LeaderCreatedStartupPolicy,
		RolloutStrategy: lwsv1.RolloutStrategy{Type: lwsv1.RollingUpdateStrategyType},
	}}
	if owner != nil {
		child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1alpha1.GroupVersion.WithKind("DisaggregatedSet"))}
	}
	return child
}
