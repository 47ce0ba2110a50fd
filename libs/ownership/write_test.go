package ownership_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/ownership"
)

// A write changes obj with no precautions: obj has a name, but no UID or version.
type write func(f *fixture, c client.Client, obj client.Object) error

func (f *fixture) fragment(obj client.Object, body string) string {
	gvk, err := f.admin.GroupVersionKindFor(obj)
	f.ok(err)
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":%q},%s}`, gvk.GroupVersion(), gvk.Kind, f.namespace, obj.GetName(), body)
}

func (f *fixture) config(text string) runtime.ApplyConfiguration {
	u := &unstructured.Unstructured{}
	f.ok(u.UnmarshalJSON([]byte(text)))
	return client.ApplyConfigurationFromUnstructured(u)
}

// scaleFor returns a Scale of five replicas, which is unstructured if obj is.
func (f *fixture) scaleFor(obj client.Object) client.Object {
	if _, ok := obj.(runtime.Unstructured); !ok {
		return &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 5}}
	}
	u := &unstructured.Unstructured{}
	f.ok(u.UnmarshalJSON([]byte(f.fragment(&autoscalingv1.Scale{ObjectMeta: f.meta(obj.GetName())}, five))))
	return u
}

const five, statusFive = `"spec":{"replicas":5}`, `"status":{"replicas":5}`

func raw(kind types.PatchType, data string) client.Patch { return client.RawPatch(kind, []byte(data)) }

// latest gives a custom resource the stored version, without which the server refuses an update.
func latest(f *fixture, obj client.Object) client.Object {
	if _, ok := obj.(runtime.Unstructured); ok {
		obj.SetResourceVersion(f.stored(obj).GetResourceVersion())
	}
	return obj
}

var writes = map[string]write{
	"update": func(f *fixture, c client.Client, obj client.Object) error {
		obj.SetLabels(map[string]string{"changed": "yes"})
		return c.Update(f.ctx, latest(f, obj))
	},
	"MergeFrom": func(f *fixture, c client.Client, obj client.Object) error {
		patch := client.MergeFrom(obj.DeepCopyObject().(client.Object))
		obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{"changed": "yes"}))
		return c.Patch(f.ctx, obj, patch)
	},
	"merge patch that clears the guard": func(f *fixture, c client.Client, obj client.Object) error {
		cleared := `{"resourceVersion":null}`
		if _, ok := obj.(runtime.Unstructured); ok { // A custom resource must keep its version.
			cleared = `{"uid":null}`
		}
		return c.Patch(f.ctx, obj, raw(types.MergePatchType, `{"metadata":`+cleared+`,`+five+`}`))
	},
	"strategic patch": func(f *fixture, c client.Client, obj client.Object) error {
		if _, ok := obj.(runtime.Unstructured); ok { // Custom resources do not support strategic patches.
			return c.Patch(f.ctx, obj, raw(types.MergePatchType, "{"+five+"}"))
		}
		return c.Patch(f.ctx, obj, raw(types.StrategicMergePatchType, "{"+five+"}"))
	},
	"JSON patch": func(f *fixture, c client.Client, obj client.Object) error {
		return c.Patch(f.ctx, obj, raw(types.JSONPatchType, `[{"op":"replace","path":"/spec/replicas","value":5}]`))
	},
	"metadata patch": func(f *fixture, c client.Client, obj client.Object) error {
		partial := &metav1.PartialObjectMetadata{ObjectMeta: f.meta(obj.GetName())}
		gvk, _ := c.GroupVersionKindFor(obj)
		partial.SetGroupVersionKind(gvk)
		_, err := f.cache.GetInformer(f.ctx, partial)
		f.ok(err)
		f.requests.Store(0)
		return c.Patch(f.ctx, partial, raw(types.MergePatchType, `{"metadata":{"labels":{"changed":"yes"}}}`))
	},
	"apply patch": func(f *fixture, c client.Client, obj client.Object) error {
		return c.Patch(f.ctx, obj, raw(types.ApplyPatchType, "# YAML\n"+f.fragment(obj, five)), client.ForceOwnership)
	},
	"apply": func(f *fixture, c client.Client, obj client.Object) error {
		config := f.config(f.fragment(obj, five))
		if _, ok := obj.(runtime.Unstructured); !ok {
			config = appsv1ac.Deployment(obj.GetName(), f.namespace).WithSpec(appsv1ac.DeploymentSpec().WithReplicas(5))
		}
		return c.Apply(f.ctx, config, client.ForceOwnership)
	},
	"status update": func(f *fixture, c client.Client, obj client.Object) error {
		f.ok(json.Unmarshal([]byte(f.fragment(obj, statusFive)), obj))
		return c.Status().Update(f.ctx, latest(f, obj))
	},
	"status patch": func(f *fixture, c client.Client, obj client.Object) error {
		return c.Status().Patch(f.ctx, obj, raw(types.MergePatchType, "{"+statusFive+"}"))
	},
	"status apply": func(f *fixture, c client.Client, obj client.Object) error {
		config := f.config(f.fragment(obj, statusFive))
		if _, ok := obj.(runtime.Unstructured); !ok {
			config = appsv1ac.Deployment(obj.GetName(), f.namespace).WithStatus(appsv1ac.DeploymentStatus().WithReplicas(5))
		}
		return c.Status().Apply(f.ctx, config, client.ForceOwnership)
	},
	"scale update": func(f *fixture, c client.Client, obj client.Object) error {
		return c.SubResource("scale").Update(f.ctx, obj, client.WithSubResourceBody(f.scaleFor(obj)))
	},
	"scale patch": func(f *fixture, c client.Client, obj client.Object) error {
		return c.SubResource("scale").Patch(f.ctx, obj, raw(types.MergePatchType, "{"+five+"}"), client.WithSubResourceBody(f.scaleFor(obj)))
	},
	"scale JSON patch": func(f *fixture, c client.Client, obj client.Object) error {
		patch := raw(types.JSONPatchType, `[{"op":"replace","path":"/spec/replicas","value":5}]`)
		return c.SubResource("scale").Patch(f.ctx, obj, patch, client.WithSubResourceBody(f.scaleFor(obj)))
	},
	"scale apply": func(f *fixture, c client.Client, obj client.Object) error {
		config, body := f.config(f.fragment(obj, five)), f.config(f.fragment(&autoscalingv1.Scale{ObjectMeta: f.meta(obj.GetName())}, five))
		if _, ok := obj.(runtime.Unstructured); !ok {
			config = appsv1ac.Deployment(obj.GetName(), f.namespace)
		}
		return c.SubResource("scale").Apply(f.ctx, config, &client.SubResourceApplyOptions{SubResourceBody: body}, client.ForceOwnership)
	},
	"delete": func(f *fixture, c client.Client, obj client.Object) error { return c.Delete(f.ctx, obj) },
}

// TestEveryWriteIsGuarded tries each kind of write on a child, a foreign object, an orphan, and a
// child that is replaced or given away at the last moment. The plain client must succeed in
// changing a foreign object, or the test would prove nothing.
func TestEveryWriteIsGuarded(t *testing.T) {
	eachWriteOn(t, []string{"built-in", "custom", "labeled"}, func(f *fixture, build func(string) client.Object, write write) {
		former := f.replaceOwner()
		child := func(name string, owner *corev1.ConfigMap) client.Object { return f.seed(build(name), owner) }
		ours, plain, foreign, orphan := child("ours", f.owner), child("plain", former), child("foreign", former), child("orphan", nil)
		swapped, reparented := child("swapped", f.owner), child("reparented", f.owner)

		cost := func(c client.Client, obj client.Object) int64 {
			f.requests.Store(0)
			f.ok(write(f, c, build(obj.GetName())))
			if now := f.stored(obj); now != nil && now.GetResourceVersion() == obj.GetResourceVersion() {
				f.Fatalf("the write left %s as it was", obj.GetName())
			}
			return f.requests.Load()
		}
		if usual, guarded := cost(f.cached, plain), cost(f.client(), ours); guarded > usual {
			f.Errorf("it took %d requests, and the plain call %d", guarded, usual)
		}
		if now := f.stored(ours); now != nil && !isChildOf(now, f.owner) {
			f.Errorf("the write dropped the controller: %v", now)
		}

		for _, obj := range []client.Object{foreign, orphan} {
			// An ownerReference in the caller's copy must not be trusted.
			claimed := build(obj.GetName())
			setOwner(claimed, f.owner)
			f.refused(write(f, f.client(), claimed), ownership.Foreign)
			f.untouched(obj)
		}

		f.atLastMoment(func() {
			f.ok(f.admin.Delete(f.ctx, swapped))
			swapped = build("swapped")
			f.ok(f.admin.Create(f.ctx, swapped))
		})
		f.refused(write(f, f.client(), build("swapped")), ownership.Changed)
		f.untouched(swapped)

		f.atLastMoment(func() {
			setOwner(reparented, former)
			f.ok(f.admin.Update(f.ctx, reparented))
		})
		f.refused(write(f, f.client(), build("reparented")), ownership.Changed)
		f.untouched(reparented)
	})
}

func TestEvictionIsGuardedAndOtherCreatedSubresourcesAreRefused(t *testing.T) {
	f := newFixture(t)
	pod := func() *corev1.Pod {
		return &corev1.Pod{ObjectMeta: f.meta("pod"), Spec: f.deployment("").Spec.Template.Spec}
	}
	evict := func() error { return f.client().SubResource("eviction").Create(f.ctx, pod(), &policyv1.Eviction{}) }
	first, second := f.seed(pod(), f.owner), pod()
	f.refused(f.client().SubResource("binding").Create(f.ctx, first, &corev1.Binding{}), ownership.Unsupported)
	f.atLastMoment(func() {
		f.ok(f.admin.Delete(f.ctx, first))
		f.seed(second, f.owner)
	})
	f.refused(evict(), ownership.Changed)
	f.untouched(second)
	if f.ok(evict()); f.stored(second) != nil {
		t.Error("the pod is still there")
	}
}

func TestCallersOwnGuardsStillHold(t *testing.T) {
	f := newFixture(t)
	old := f.seed(f.secret("child"), f.owner).(*corev1.Secret)
	newer := old.DeepCopy()
	newer.Labels = map[string]string{"changed": "yes"}
	f.ok(f.admin.Update(f.ctx, newer))
	f.awaitCache(newer)

	f.refused(f.client().Update(f.ctx, old.DeepCopy()), ownership.Changed)
	f.refused(f.client().Patch(f.ctx, old.DeepCopy(), client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})), ownership.Changed)
	lock := fmt.Sprintf(`[{"op":"replace","path":"/metadata/resourceVersion","value":%q}]`, old.ResourceVersion)
	f.refused(f.client().Patch(f.ctx, old.DeepCopy(), raw(types.JSONPatchType, lock)), ownership.Changed)
	f.refused(f.client().Delete(f.ctx, old, client.Preconditions{ResourceVersion: &old.ResourceVersion}), ownership.Changed)
	f.untouched(newer)

	// A copy that is newer than the cache can be written too.
	f.holdCache()
	newer.Labels = nil
	f.ok(f.admin.Update(f.ctx, newer))
	newer.Labels = map[string]string{"again": "yes"}
	f.ok(f.client().Update(f.ctx, newer))
}

func TestCopyOfAnEarlierChildDoesNotReachItsSuccessor(t *testing.T) {
	f := newFixture(t)
	earlier := f.seed(f.secret("child"), f.owner)
	f.ok(f.admin.Delete(f.ctx, earlier))
	successor := f.seed(f.secret("child"), f.owner)
	f.refused(f.client().Delete(f.ctx, earlier), ownership.Changed)
	f.refused(f.client().Patch(f.ctx, earlier, raw(types.MergePatchType, `{"type":"x"}`)), ownership.Changed)
	f.untouched(successor)
	if err := f.client().Delete(f.ctx, f.secret("nothing")); !apierrors.IsNotFound(err) {
		t.Errorf("deleting nothing gave %v", err)
	}
}

func TestWhatCannotBeGuardedIsRefused(t *testing.T) {
	f := newFixture(t)
	child, other := f.seed(f.secret("child"), f.owner), f.newOwner("other")
	for _, patch := range []client.Patch{
		raw(types.MergePatchType, `[]`), raw(types.MergePatchType, `null`), raw(types.ApplyCBORPatchType, ``),
		raw(types.StrategicMergePatchType, `{"metadata":{"$patch":"delete"}}`),
	} {
		f.refused(f.client().Patch(f.ctx, child, patch), ownership.Unsupported)
	}
	child.SetOwnerReferences(controlledBy(other))
	f.refused(f.client().Update(f.ctx, child), ownership.Unsupported)
	f.untouched(child)

	for _, elsewhere := range []client.Object{
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "x"}},
		&corev1.Namespace{ObjectMeta: f.meta("cluster-wide")},
	} {
		f.refused(f.client().Create(f.ctx, elsewhere), ownership.Unsupported)
		f.refused(f.client().Get(f.ctx, client.ObjectKeyFromObject(elsewhere), elsewhere), ownership.Unsupported)
	}
	if err := f.guard.For(f.secret("unread")).Create(f.ctx, f.secret("x")); err == nil || f.stored(f.secret("x")) != nil {
		t.Errorf("an owner without a UID gave %v", err)
	}
}

func TestCollectionDeleteReachesOnlyChildren(t *testing.T) {
	f := newFixture(t)
	former := f.replaceOwner()
	unlabelled := f.deployment("unlabelled")
	unlabelled.Labels = nil
	stay := []client.Object{f.seed(f.deployment("foreign"), former), f.seed(f.deployment("orphan"), nil), f.seed(unlabelled, f.owner)}
	ours, leaving := f.seed(f.deployment("ours"), f.owner), f.seed(f.deployment("leaving"), f.owner)
	f.atLastMoment(func() {
		leaving.SetOwnerReferences(nil)
		f.ok(f.admin.Update(f.ctx, leaving))
	})
	f.refused(f.client().DeleteAllOf(f.ctx, f.deployment(""), client.MatchingLabels{"app": "test"}), ownership.Changed)
	for _, obj := range append(stay, leaving) {
		f.untouched(obj)
	}
	if f.stored(ours) != nil {
		t.Error("the child is still there")
	}
}

func TestPatchCannotOrphanAChildByAccident(t *testing.T) {
	f := newFixture(t)
	child := f.seed(f.secret("child"), f.owner)
	rebuilt := f.secret("child")
	f.ok(f.client().Patch(f.ctx, rebuilt, client.MergeFrom(withoutIdentity(child))))
	rebuilt = f.secret("child")
	rebuilt.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "other", UID: "other"}}
	f.ok(f.client().Patch(f.ctx, rebuilt, client.Merge))
	for _, patch := range []client.Patch{
		raw(types.JSONPatchType, `[{"op":"remove","path":"\/metadata/ownerReferences/0"}]`),
		raw(types.JSONPatchType, `[{"op":"replace","path":"/metadata","value":{"name":"child"}}]`),
		raw(types.JSONPatchType, `[{"op":"move","from":"/metadata/ownerReferences","path":"/unknown"}]`),
		raw(types.StrategicMergePatchType, `{"metadata":{"$patch":"replace","name":"child"}}`),
	} {
		f.refused(f.client().Patch(f.ctx, child, patch), ownership.Unsupported)
	}
	if !metav1.IsControlledBy(f.stored(child), f.owner) {
		t.Error("it has lost its controller")
	}
}

func withoutIdentity(obj client.Object) client.Object {
	obj = obj.DeepCopyObject().(client.Object)
	obj.SetUID("")
	obj.SetResourceVersion("")
	return obj
}

// forms builds an object of a built-in kind, and one of a custom kind.
var forms = map[string]func(*fixture, string) client.Object{
	"built-in": func(f *fixture, name string) client.Object { return f.deployment(name) },
	"custom":   func(f *fixture, name string) client.Object { return f.widget(name) },
}

// eachWrite runs test for each kind of write on each form.
func eachWrite(t *testing.T, test func(f *fixture, build func(name string) client.Object, write write)) {
	eachWriteOn(t, []string{"built-in", "custom"}, test)
}

// eachWriteOn also knows the form "labeled": a built-in kind whose owner is in another namespace.
func eachWriteOn(t *testing.T, names []string, test func(f *fixture, build func(name string) client.Object, write write)) {
	for _, form := range names {
		build := forms[strings.Replace(form, "labeled", "built-in", 1)]
		for verb, write := range writes {
			if form == "custom" && verb == "scale apply" {
				continue // The server fails it for a plain client too.
			}
			t.Run(form+"/"+verb, func(t *testing.T) {
				f := newFixtureFor(t, form == "labeled")
				test(f, func(name string) client.Object { return build(f, name) }, write)
			})
		}
	}
}

func TestWriteToTheOwnerNeverLandsOnItsSuccessor(t *testing.T) {
	eachWrite(t, func(f *fixture, build func(string) client.Object, write write) {
		owner := f.seed(build("app"), nil)
		f.ok(write(f, f.guard.For(owner), build("app")))
		if now := f.stored(owner); now != nil && (now.GetResourceVersion() == owner.GetResourceVersion() || len(now.GetOwnerReferences()) > 0) {
			f.Fatalf("after the write the owner is %v", now)
		}

		f.ok(client.IgnoreNotFound(f.admin.Delete(f.ctx, owner)))
		successor := f.seed(build("app"), nil)
		if err := write(f, f.guard.For(owner), build("app")); !apierrors.IsConflict(err) {
			f.Errorf("the write gave %v", err)
		}
		f.untouched(successor)
	})
}

func TestApplyDoesNotBringTheOwnerBack(t *testing.T) {
	f := newFixture(t)
	c := f.client()
	f.ok(f.admin.Delete(f.ctx, f.owner))
	if err := c.Apply(f.ctx, corev1ac.ConfigMap(f.owner.Name, f.namespace)); !apierrors.IsNotFound(err) || f.stored(f.owner) != nil {
		t.Errorf("the apply gave %v, and the server has %v", err, f.stored(f.owner))
	}
}

func TestApplyCreatesAChildThatSomeoneHasJustDeleted(t *testing.T) {
	f := newFixture(t)
	child := f.seed(f.secret("child"), f.owner)
	f.atLastMoment(func() { f.ok(f.admin.Delete(f.ctx, child)) })
	if f.ok(f.client().Apply(f.ctx, corev1ac.Secret("child", f.namespace))); f.stored(child).GetUID() == child.GetUID() {
		t.Error("it was not deleted")
	}
}

func TestConcurrentPatchesOfOneObjectAllSucceed(t *testing.T) {
	f := newFixture(t)
	owner := f.seed(f.widget("owner"), nil)
	var callers sync.WaitGroup
	for i := range 100 {
		callers.Go(func() {
			patch := raw(types.MergePatchType, fmt.Sprintf(`{"status":{"replicas":%d}}`, i+1))
			if err := f.guard.For(owner).Status().Patch(f.ctx, f.widget("owner"), patch); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}

func TestOwnersSuccessorIsAskedForNoToken(t *testing.T) {
	f := newFixture(t)
	owner := &corev1.ServiceAccount{ObjectMeta: f.meta("account")}
	f.ok(f.admin.Create(f.ctx, owner))
	tokens := f.guard.For(owner).SubResource("token")
	f.ok(tokens.Create(f.ctx, owner, &authenticationv1.TokenRequest{}))
	f.ok(f.admin.Delete(f.ctx, owner))
	f.ok(f.admin.Create(f.ctx, &corev1.ServiceAccount{ObjectMeta: f.meta("account")}))
	f.refused(tokens.Create(f.ctx, owner, &authenticationv1.TokenRequest{}), ownership.OwnerGone)
}

func TestWriteIsSentAgainAfterAChangeThatItsCallerDidNotExclude(t *testing.T) {
	eachWrite(t, func(f *fixture, build func(string) client.Object, write write) {
		child := f.seed(build("child"), f.owner)
		f.atLastMoment(func() {
			child.SetAnnotations(map[string]string{"by": "another controller"})
			f.ok(f.admin.Update(f.ctx, child))
		})
		obj := build("child")
		err := write(f, f.client(), obj)
		if err != nil && obj.GetResourceVersion() != "" { // The update of a custom resource has its own version.
			f.refused(err, ownership.Changed)
			f.untouched(child)
		} else if f.ok(err); f.stored(child) != nil && f.stored(child).GetResourceVersion() == child.GetResourceVersion() {
			f.Error("the write was not applied")
		}
	})
}

func TestScalePatchWithoutABodyLeavesTheChildWritable(t *testing.T) {
	f := newFixture(t)
	f.seed(f.widget("child"), f.owner)
	c := f.client()
	f.ok(c.SubResource("scale").Patch(f.ctx, f.widget("child"), raw(types.MergePatchType, "{"+five+"}")))
	f.ok(c.Delete(f.ctx, f.widget("child")))
}
