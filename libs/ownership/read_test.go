package ownership_test

import (
	"errors"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/ownership"
)

func (f *fixture) lists(c client.Client, list client.ObjectList, want []string, opts ...client.ListOption) {
	f.Helper()
	f.ok(c.List(f.ctx, list, opts...))
	var got []string
	f.ok(meta.EachListItem(list, func(item runtime.Object) error {
		got = append(got, item.(client.Object).GetName())
		return nil
	}))
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Fatalf("%T has %v, want %v", list, got, want)
	}
}

func TestOnlyChildrenCanBeRead(t *testing.T) {
	f := newFixture(t)
	former := f.replaceOwner()
	shared := f.deployment("shared")
	shared.OwnerReferences = controlledBy(f.owner)
	shared.OwnerReferences[0].Controller = nil
	f.ok(f.admin.Create(f.ctx, shared))
	foreign, orphan := f.seed(f.deployment("foreign"), former), f.seed(f.deployment("orphan"), nil)
	ours := f.seed(f.deployment("ours"), f.owner)
	f.seed(f.deployment("ours-too"), f.owner)

	f.requests.Store(0)
	for obj, holder := range map[client.Object]*corev1.ConfigMap{foreign: former, orphan: nil, shared: nil} {
		var hidden *ownership.Error
		into := &appsv1.Deployment{}
		err := f.client().Get(f.ctx, client.ObjectKeyFromObject(obj), into)
		if !apierrors.IsNotFound(err) || !errors.As(err, &hidden) || into.Name != "" || (holder == nil) != (hidden.Holder == nil) {
			t.Errorf("%s: got %v, and read %q", obj.GetName(), err, into.Name)
		}
		f.ok(f.client().Unscoped().Get(f.ctx, client.ObjectKeyFromObject(obj), into))
	}
	f.ok(f.client().Get(f.ctx, client.ObjectKeyFromObject(ours), &appsv1.Deployment{}))
	want := []string{"ours", "ours-too"}
	f.lists(f.client(), &appsv1.DeploymentList{}, want, client.Limit(1))
	if n := f.requests.Load(); n != 0 {
		t.Errorf("reading from the cache took %d requests", n)
	}

	untyped, partial := &unstructured.UnstructuredList{}, &metav1.PartialObjectMetadataList{}
	untyped.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
	partial.SetGroupVersionKind(untyped.GroupVersionKind())
	f.lists(f.client(), untyped, want)
	f.lists(f.client(), partial, want)
	f.lists(ownership.New(f.live, f.live).For(f.owner), &appsv1.DeploymentList{}, want, client.Limit(1))
	f.ok(f.guard.Index(f.ctx, f.cache, &appsv1.Deployment{}))
	f.lists(f.client(), &appsv1.DeploymentList{}, want, client.MatchingLabels{"app": "test"})

	scale := &autoscalingv1.Scale{}
	if err := f.client().SubResource("scale").Get(f.ctx, foreign, scale); !apierrors.IsNotFound(err) || scale.Name != "" {
		t.Errorf("a foreign scale gave %v, %v", scale, err)
	}
	f.ok(f.client().SubResource("scale").Get(f.ctx, ours, scale))
	scale.Spec.Replicas = 3
	f.ok(f.client().SubResource("scale").Update(f.ctx, ours, client.WithSubResourceBody(scale)))
}

func TestListOfAKindThatIsNoChildsSaysWhatToDo(t *testing.T) {
	f := newFixture(t)
	f.refused(f.client().List(f.ctx, &corev1.PodList{}, client.MatchingLabels{"app": "test"}), ownership.Unsupported)
	f.refused(f.client().DeleteAllOf(f.ctx, &corev1.Pod{}), ownership.Unsupported)
	f.lists(ownership.New(f.live, f.live).For(f.owner), &corev1.PodList{}, nil)
}

func TestOwnersSuccessorIsNotFound(t *testing.T) {
	f := newFixture(t)
	resume, former := f.holdCache(), f.owner
	f.owner = &corev1.ConfigMap{ObjectMeta: f.meta(former.Name)}
	f.ok(f.admin.Delete(f.ctx, former))
	f.ok(f.admin.Create(f.ctx, f.owner))
	key, got := client.ObjectKeyFromObject(former), &corev1.ConfigMap{}
	// The cache still has the former one, which must not hide the present one.
	if f.ok(f.client().Get(f.ctx, key, got)); got.UID != f.owner.UID {
		t.Errorf("the present owner read uid %s", got.UID)
	}
	resume()
	f.awaitCache(f.owner)

	got = former.DeepCopy()
	err := f.guard.For(former).Get(f.ctx, key, got)
	if refusal := (*ownership.Error)(nil); !errors.As(err, &refusal) || refusal.Reason != ownership.OwnerGone || !apierrors.IsNotFound(err) || got.UID != former.UID {
		t.Errorf("the former owner read uid %s, with the error %v", got.UID, err)
	}
}

func TestSubresourceOfTheOwnersSuccessorIsNotFound(t *testing.T) {
	f := newFixture(t)
	former, scale := f.deployment("owner"), &autoscalingv1.Scale{}
	f.ok(f.admin.Create(f.ctx, former))
	c := f.guard.For(former)
	f.ok(c.SubResource("scale").Get(f.ctx, former, scale))
	f.ok(f.admin.Delete(f.ctx, former))
	f.ok(f.admin.Create(f.ctx, f.deployment("owner")))
	if err := c.SubResource("scale").Get(f.ctx, former, scale); !apierrors.IsNotFound(err) || scale.UID != former.UID {
		t.Errorf("it read the scale of uid %s, with the error %v", scale.UID, err)
	}
}

func TestOwnerCanBeFinalized(t *testing.T) {
	f := newFixture(t)
	c, owner := f.client(), &corev1.ConfigMap{}
	f.ok(c.Get(f.ctx, client.ObjectKeyFromObject(f.owner), owner))
	owner.Finalizers = []string{"example.com/hold"}
	f.ok(c.Update(f.ctx, owner))
	f.ok(c.Delete(f.ctx, owner))
	f.ok(c.Patch(f.ctx, owner, raw("application/merge-patch+json", `{"metadata":{"finalizers":null}}`)))
	if len(owner.OwnerReferences) > 0 || f.stored(owner) != nil {
		t.Errorf("the owner is %v", owner)
	}
}
