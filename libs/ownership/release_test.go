package ownership_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure/tenure/libs/ownership"
)

// releases are the ways to give up a child that has been read.
var releases = map[string]func(*fixture, *ownership.Client, client.Object) error{
	"Release": func(f *fixture, c *ownership.Client, child client.Object) error { return c.Release(f.ctx, child) },
	"update": func(f *fixture, c *ownership.Client, child client.Object) error {
		f.ok(controllerutil.RemoveControllerReference(f.owner, child, c.Scheme()))
		return c.Update(f.ctx, child)
	},
	"merge patch": func(f *fixture, c *ownership.Client, child client.Object) error {
		patch := client.MergeFrom(child.DeepCopyObject().(client.Object))
		f.ok(controllerutil.RemoveControllerReference(f.owner, child, c.Scheme()))
		return c.Patch(f.ctx, child, patch)
	},
}

func TestReleasedChildKeepsOnlyItsOtherOwners(t *testing.T) {
	for name, release := range releases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			alone, shared := f.seed(f.secret("alone"), f.owner), f.seed(f.secret("shared"), f.owner)
			f.ok(controllerutil.SetOwnerReference(f.newOwner("other"), shared, f.admin.Scheme()))
			f.ok(f.admin.Update(f.ctx, shared))
			f.holdCache()
			for others, child := range []client.Object{alone, shared} {
				f.ok(release(f, f.client(), child))
				for _, now := range []client.Object{child, f.stored(child)} {
					if len(now.GetOwnerReferences()) != others || metav1.GetControllerOf(now) != nil {
						t.Errorf("%s has the references %v", now.GetName(), now.GetOwnerReferences())
					}
				}
				f.refused(f.client().Delete(f.ctx, child), ownership.Foreign)
			}
		})
	}
}

func TestWithNewOnlyReleaseGivesUpAChild(t *testing.T) {
	for name, release := range releases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			child := f.seed(f.secret("child"), f.owner)
			err := release(f, ownership.New(f.cached, f.live).For(f.owner), child)
			if name == "Release" {
				f.ok(err)
			} else {
				f.refused(err, ownership.Unsupported)
				f.untouched(child)
			}
		})
	}
}

func TestReleaseSparesAChildThatWasGivenAway(t *testing.T) {
	f := newFixture(t)
	child, other := f.seed(f.secret("child"), f.owner), f.newOwner("other")
	f.atLastMoment(func() {
		child.SetOwnerReferences(controlledBy(other))
		f.ok(f.admin.Update(f.ctx, child))
	})
	f.refused(f.client().Release(f.ctx, f.secret("child")), ownership.Changed)
	f.untouched(child)
}

func TestReleaseCanBeRepeatedAfterALostReply(t *testing.T) {
	f := newFixture(t)
	child := f.seed(f.secret("child"), f.owner)
	f.loseReply.Store(true)
	if f.client().Release(f.ctx, child) == nil {
		t.Fatal("the reply arrived")
	}
	if f.ok(f.client().Release(f.ctx, child)); len(child.GetOwnerReferences()) > 0 {
		t.Errorf("it has the references %v", child.GetOwnerReferences())
	}
	f.ok(f.client().Release(f.ctx, f.secret("child")))
	f.refused(f.client().Release(f.ctx, f.seed(f.secret("foreign"), f.newOwner("other"))), ownership.Foreign)
}

func TestChildThatIsBeingDeletedCannotBeRetained(t *testing.T) {
	f := newFixture(t)
	child := f.secret("child")
	child.Finalizers = []string{"example.com/hold"}
	f.ok(f.client().Delete(f.ctx, f.seed(child, f.owner)))
	f.refused(f.client().Release(f.ctx, child), ownership.Terminating)
}

func TestApplyOfAChildThatWasReadDoesNotPutItsReferenceBack(t *testing.T) {
	f := newFixture(t)
	f.ok(f.client().Apply(f.ctx, corev1ac.Secret("child", f.namespace)))
	child := f.stored(f.secret("child")).(*unstructured.Unstructured)
	child.SetOwnerReferences(nil)
	child.SetManagedFields(nil)
	if f.ok(f.client().Apply(f.ctx, client.ApplyConfigurationFromUnstructured(child))); metav1.IsControlledBy(f.stored(child), f.owner) {
		t.Error("it has kept its controller")
	}
}

func TestReferenceThatIsNoControllersIsNotPromoted(t *testing.T) {
	f := newFixture(t)
	child := &corev1.Secret{ObjectMeta: f.meta("child")}
	f.ok(controllerutil.SetOwnerReference(f.owner, child, f.admin.Scheme()))
	f.refused(f.client().Create(f.ctx, child), ownership.Unsupported)
	if f.stored(child) != nil {
		t.Error("it was created")
	}
}
