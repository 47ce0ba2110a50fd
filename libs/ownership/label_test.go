package ownership_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/libs/ownership"
)

// role is a cluster-scoped object whose name no other test uses.
func (f *fixture) role() *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}
}

func TestClusterScopedChildIsNotItsOwnersSuccessors(t *testing.T) {
	f := newFixtureFor(t, true)
	role, shared := f.role(), map[string]string{"app": "test"}
	role.Labels = shared
	if f.ok(f.client().Create(f.ctx, role)); !isChildOf(f.stored(role), f.owner) || len(shared) != 1 {
		t.Fatalf("it created %v, and the caller's map is %v", f.stored(role), shared)
	}
	f.ok(f.guard.Index(f.ctx, f.cache, &rbacv1.ClusterRole{}))
	f.ok(f.client().Get(f.ctx, client.ObjectKeyFromObject(role), f.role()))

	former := f.replaceOwner()
	if holder := f.refused(f.client().Create(f.ctx, f.role()), ownership.Foreign); holder.UID != former.UID || holder.Name != f.home+"/owner" {
		t.Errorf("the holder is %v", holder)
	}
	f.ok(f.client().Prune(f.ctx, nil, &rbacv1.ClusterRoleList{}))
	f.ok(f.client().DeleteLabeledChildren(f.ctx, &rbacv1.ClusterRoleList{}))
	f.refused(f.guard.For(f.newOwner("other")).Adopt(f.ctx, role), ownership.Foreign)
	f.untouched(role)

	f.startFinalizing(metav1.DeletePropagationBackground)
	f.refused(f.client().Adopt(f.ctx, role), ownership.OwnerGone)
	if f.ok(f.guard.ForFinalizing(f.owner).Adopt(f.ctx, role)); !isChildOf(f.stored(role), f.owner) {
		t.Fatalf("it adopted %v", f.stored(role))
	}
	if f.ok(f.client().Prune(f.ctx, nil, &rbacv1.ClusterRoleList{})); f.stored(role) != nil {
		t.Error("it is still there")
	}
}

func TestObjectWithCopiedMarksIsNoChild(t *testing.T) {
	f := newFixtureFor(t, true)
	child := f.seed(f.secret("child"), f.owner)
	controlled, labelOnly, atHome := f.secret("controlled"), f.secret("label-only"), f.secret("at-home")
	for _, obj := range []*corev1.Secret{controlled, labelOnly, atHome} {
		setOwner(obj, f.owner)
	}
	controlled.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(child, corev1.SchemeGroupVersion.WithKind("Secret"))}
	labelOnly.Annotations, atHome.Namespace = nil, f.home
	for _, obj := range []client.Object{controlled, labelOnly, atHome} {
		f.ok(f.admin.Create(f.ctx, obj))
		f.awaitCache(obj)
		f.refused(f.client().Delete(f.ctx, obj), ownership.Foreign)
	}
	replica := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.newNamespace(), Name: "child", Labels: child.GetLabels(), Annotations: child.GetAnnotations()}}
	f.ok(f.admin.Create(f.ctx, replica))
	f.lists(f.client(), &corev1.SecretList{}, []string{"child"})
	f.refused(f.client().DeleteAllOf(f.ctx, &corev1.Secret{}), ownership.Unsupported)
	f.refused(f.client().Create(f.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "nowhere"}}), ownership.Unsupported)
	f.ok(f.client().DeleteLabeledChildren(f.ctx, &corev1.SecretList{}))
	for _, obj := range []client.Object{controlled, labelOnly, atHome, replica} {
		f.untouched(obj)
	}
}

func TestOnlyReleaseRemovesTheMarks(t *testing.T) {
	f := newFixtureFor(t, true)
	child := f.seed(f.secret("child"), f.owner).(*corev1.Secret)
	for _, patch := range []client.Patch{
		raw(types.MergePatchType, `{"metadata":{"labels":null}}`),
		raw(types.MergePatchType, `{"metadata":{"labels":{"example.com/owner-uid":null}}}`),
		raw(types.MergePatchType, `{"metadata":{"annotations":{"example.com/owner-uid":"ConfigMap/a/b"}}}`),
		raw(types.StrategicMergePatchType, `{"metadata":{"labels":{"$patch":"replace","a":"b"}}}`),
		raw(types.JSONPatchType, `[{"op":"remove","path":"/metadata/labels/example.com~1owner-uid"}]`),
		raw(types.JSONPatchType, `[{"op":"add","path":"/metadata/annotations","value":{}}]`),
	} {
		f.refused(f.client().Patch(f.ctx, child.DeepCopy(), patch), ownership.Unsupported)
	}
	relabeled, referring := child.DeepCopy(), child.DeepCopy()
	relabeled.Labels, referring.OwnerReferences = map[string]string{"a": "b"}, controlledBy(f.owner)
	f.refused(f.client().Update(f.ctx, relabeled), ownership.Unsupported)
	f.refused(f.client().Update(f.ctx, referring), ownership.Unsupported)
	f.refused(f.client().Apply(f.ctx, corev1ac.Secret("child", f.namespace).WithLabels(map[string]string{ownerLabel: "other"})), ownership.Unsupported)
	f.untouched(child)

	f.ok(f.client().Patch(f.ctx, child, raw(types.JSONPatchType, `[{"op":"add","path":"/metadata/labels/a","value":"b"}]`)))
	f.ok(f.client().Release(f.ctx, child))
	f.ok(f.client().DeleteLabeledChildren(f.ctx, &corev1.SecretList{}))
	if f.untouched(child); len(child.Labels) != 1 || len(child.Annotations) != 0 {
		t.Errorf("it has the labels %v and the annotations %v", child.Labels, child.Annotations)
	}
}

func TestCleanUpEndsOnlyWhenNoLabeledChildIsLeft(t *testing.T) {
	f := newFixtureFor(t, true)
	atHome, slow := f.secret("at-home"), f.secret("slow")
	atHome.Namespace, atHome.Labels = f.home, map[string]string{ownerLabel: string(f.owner.UID)}
	f.seed(atHome, f.owner)
	f.startFinalizing(metav1.DeletePropagationBackground)
	f.holdCache() // The cache never sees the labeled children.
	slow.Finalizers = []string{"example.com/hold"}
	labeled := []client.Object{slow, f.role()}
	for _, obj := range labeled {
		setOwner(obj, f.owner)
		f.ok(f.admin.Create(f.ctx, obj))
	}
	cleanUp := func() error {
		return f.client().DeleteLabeledChildren(f.ctx, &corev1.SecretList{}, &rbacv1.ClusterRoleList{})
	}
	f.refused(cleanUp(), ownership.Terminating)
	f.ok(f.admin.Patch(f.ctx, slow, raw(types.MergePatchType, `{"metadata":{"finalizers":null}}`)))
	f.ok(cleanUp())
	for _, obj := range labeled {
		if err := f.admin.Get(f.ctx, client.ObjectKeyFromObject(obj), obj); !apierrors.IsNotFound(err) {
			t.Errorf("%T: %v", obj, err)
		}
	}
	f.untouched(atHome)
}

func TestEventOfALabeledChildReachesItsOwner(t *testing.T) {
	f := newFixtureFor(t, true)
	role := f.role()
	f.ok(f.client().Create(f.ctx, role))
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	f.guard.EnqueueLabeledOwner(&corev1.Secret{}).Delete(f.ctx, event.DeleteEvent{Object: role}, queue)
	f.guard.EnqueueLabeledOwner(&corev1.ConfigMap{}).Delete(f.ctx, event.DeleteEvent{Object: f.role()}, queue)
	if queue.Len() != 0 {
		t.Fatal("an owner of another kind, or of an object without marks, was queued")
	}
	if f.guard.EnqueueLabeledOwner(&corev1.ConfigMap{}).Delete(f.ctx, event.DeleteEvent{Object: role}, queue); queue.Len() != 1 {
		t.Fatal("the owner was not queued")
	}
	if got, _ := queue.Get(); got != f.request() {
		t.Errorf("it queued %v", got)
	}
}

func TestBadConfigIsNamed(t *testing.T) {
	f := newFixture(t)
	type unregistered struct{ corev1.Secret }
	for field, cfg := range map[string]ownership.Config{
		"APIReader":  {Client: f.live},
		"OwnerLabel": {Client: f.live, APIReader: f.live, OwnerLabel: "not a key"},
		"ChildKinds": {Client: f.live, APIReader: f.live, ChildKinds: []client.Object{&unregistered{}}},
	} {
		if err := ownership.NewGuard(cfg).For(f.owner).Create(f.ctx, f.secret("child")); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v", field, err)
		}
	}
	if err := f.client().DeleteLabeledChildren(f.ctx, &corev1.SecretList{}); err == nil || !strings.Contains(err.Error(), "OwnerLabel") {
		t.Errorf("a clean-up without a label gave %v", err)
	}
}
