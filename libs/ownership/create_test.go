package ownership_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/ownership"
)

// creations are the ways to make a Secret named "child".
var creations = map[string]func(*fixture, client.Client) error{
	"create": func(f *fixture, c client.Client) error { return c.Create(f.ctx, f.secret("child")) },
	"apply": func(f *fixture, c client.Client) error {
		return c.Apply(f.ctx, corev1ac.Secret("child", f.namespace).WithLabels(map[string]string{"a": "b"}), client.ForceOwnership)
	},
}

// eachCreation runs test for a child that refers to its owner, and for a labeled one.
func eachCreation(t *testing.T, test func(f *fixture, create func(client.Client) error)) {
	eachCreationFor(t, false, test)
	t.Run("labeled", func(t *testing.T) { eachCreationFor(t, true, test) })
}

func eachCreationFor(t *testing.T, labeled bool, test func(f *fixture, create func(client.Client) error)) {
	for name, create := range creations {
		t.Run(name, func(t *testing.T) {
			f := newFixtureFor(t, labeled)
			f.seed(f.secret("starts-the-informer"), nil)
			test(f, func(c client.Client) error { return create(f, c) })
		})
	}
}

func TestWithNewCreatingTwiceSucceedsAndCostsOneRequestEach(t *testing.T) {
	eachCreationFor(t, false, func(f *fixture, create func(client.Client) error) {
		f.guard = ownership.New(f.cached, f.live)
		for range 2 {
			f.requests.Store(0)
			f.ok(create(f.client()))
			child := f.secret("child")
			f.ok(f.admin.Get(f.ctx, client.ObjectKeyFromObject(child), child))
			if !metav1.IsControlledBy(child, f.owner) || f.requests.Load() != 1 {
				f.Fatalf("after %d requests there is %v", f.requests.Load(), child)
			}
			f.awaitCache(child)
		}
	})
}

func TestCreateThenUpdateOnAlreadyExistsUpdates(t *testing.T) {
	f := newFixture(t)
	for _, value := range []string{"first", "second"} {
		c, child := f.client(), f.secret("child")
		child.Labels = map[string]string{"value": value}
		err := c.Create(f.ctx, child)
		if apierrors.IsAlreadyExists(err) {
			err = c.Update(f.ctx, child)
		}
		if f.ok(err); f.stored(child).GetLabels()["value"] != value || !metav1.IsControlledBy(f.stored(child), f.owner) {
			t.Fatalf("after writing %q there is %v", value, f.stored(child))
		}
	}
}

func TestObjectThatAppearsAtTheLastMomentIsNotTakenOver(t *testing.T) {
	eachCreation(t, func(f *fixture, create func(client.Client) error) {
		former, theirs := f.replaceOwner(), f.secret("child")
		f.atLastMoment(func() { f.seed(theirs, former) })
		for range 2 { // The second time it is in the cache.
			err := create(f.client())
			if f.refused(err, ownership.Foreign).UID != former.UID || !strings.Contains(err.Error(), "owner (uid "+string(former.UID)) {
				f.Errorf("the refusal is %v", err)
			}
		}
		f.untouched(theirs)

		f.ok(f.admin.Delete(f.ctx, theirs))
		f.seed(f.secret("lets-the-cache-catch-up"), nil)
		f.atLastMoment(func() { f.seed(f.secret("child"), f.owner) })
		f.ok(client.IgnoreAlreadyExists(create(f.client())))
	})
}

func TestCreateFailsIfTheCachedChildWasReplaced(t *testing.T) {
	f := newFixture(t)
	child := f.seed(f.secret("child"), f.owner)
	f.holdCache()
	f.ok(f.admin.Delete(f.ctx, child))
	f.ok(f.admin.Create(f.ctx, f.secret("child")))
	f.refused(f.client().Create(f.ctx, f.secret("child")), ownership.Foreign)
}

func TestCreateFailsIfTheChildIsBeingDeleted(t *testing.T) {
	f := newFixture(t)
	child := f.secret("child")
	child.Finalizers = []string{"example.com/hold"}
	f.ok(f.client().Create(f.ctx, child))
	f.ok(f.client().Delete(f.ctx, child))
	f.refused(f.client().Create(f.ctx, f.secret("child")), ownership.Terminating)
}

func TestOwnerThatIsSeenToBeGoneCreatesNothing(t *testing.T) {
	eachCreation(t, func(f *fixture, create func(client.Client) error) {
		f.refused(create(f.guard.For(f.replaceOwner())), ownership.OwnerGone)

		before := f.client()
		f.startFinalizing(metav1.DeletePropagationBackground)
		f.refused(create(before), ownership.OwnerGone)
		f.refused(create(f.client()), ownership.OwnerGone)
		if f.stored(f.secret("child")) != nil {
			f.Error("there is a child")
		}
	})
}

// startFinalizing deletes the owner, which a finalizer keeps.
func (f *fixture) startFinalizing(policy metav1.DeletionPropagation) {
	f.owner.Finalizers = []string{"example.com/hold"}
	f.ok(f.admin.Update(f.ctx, f.owner))
	f.ok(f.admin.Delete(f.ctx, f.owner, client.PropagationPolicy(policy)))
	f.ok(f.admin.Get(f.ctx, client.ObjectKeyFromObject(f.owner), f.owner))
	f.awaitCache(f.owner)
}

func TestFinalizerCreatesChildrenOnlyWhileTheOwnerRemains(t *testing.T) {
	eachCreation(t, func(f *fixture, create func(client.Client) error) {
		f.startFinalizing(metav1.DeletePropagationForeground)
		f.refused(create(f.guard.ForFinalizing(f.owner)), ownership.Terminating)

		f.owner.Finalizers = []string{"example.com/hold"} // as the garbage collector leaves them
		f.ok(f.admin.Update(f.ctx, f.owner))
		f.ok(create(f.guard.ForFinalizing(f.owner)))
		child := f.stored(f.secret("child"))
		if !isChildOf(child, f.owner) {
			f.Errorf("it created %v", child)
		}

		f.ok(f.guard.ForFinalizing(f.owner).Delete(f.ctx, f.secret("child")))
		f.awaitGone(f.secret("child"))
		f.holdCache()
		f.ok(f.admin.Patch(f.ctx, f.owner.DeepCopy(), raw(types.MergePatchType, `{"metadata":{"finalizers":null}}`)))
		f.refused(create(f.guard.ForFinalizing(f.owner)), ownership.OwnerGone)
	})
}

func TestChildCreatedJustAfterTheOwnersDeletionCarriesTheOldUID(t *testing.T) {
	eachCreation(t, func(f *fixture, create func(client.Client) error) {
		former := f.owner
		f.atLastMoment(func() { f.replaceOwner() })
		if f.ok(create(f.client())); !isChildOf(f.stored(f.secret("child")), former) {
			f.Error("it is not the former owner's")
		}
	})
}

func TestOwnerThatIsNewerThanTheCacheCanCreate(t *testing.T) {
	f := newFixture(t)
	f.seed(f.secret("starts-the-informer"), nil)
	f.holdCache()
	owner := &corev1.ConfigMap{ObjectMeta: f.meta("new")}
	f.ok(f.admin.Create(f.ctx, owner))
	f.ok(f.guard.For(owner).Create(f.ctx, f.secret("child")))
}

func TestFirstApplyOwnsItsFieldsLikeAnyOther(t *testing.T) {
	f := newFixture(t)
	apply := func(labels map[string]string) error {
		config := corev1ac.Secret("child", f.namespace).WithLabels(labels)
		err := f.client().Apply(f.ctx, config)
		if err == nil && (config.UID == nil || !maps.Equal(config.Labels, labels)) {
			t.Fatalf("the answer has the UID %v and the labels %v", config.UID, config.Labels)
		}
		return err
	}
	f.ok(apply(map[string]string{"kept": "1", "dropped": "1"}))
	f.ok(apply(map[string]string{"kept": "2"}))
	child := f.stored(f.secret("child"))
	if labels := child.GetLabels(); !slices.Equal(slices.Collect(maps.Keys(labels)), []string{"kept"}) {
		t.Errorf("the labels are %v", labels)
	}

	// A field manager conflict is for the caller to resolve, so it is not turned into a refusal.
	theirs := f.secret("child")
	f.ok(f.admin.Patch(f.ctx, theirs, raw("application/merge-patch+json", `{"metadata":{"labels":{"kept":"theirs"}}}`)))
	f.awaitCache(theirs)
	if err := apply(map[string]string{"kept": "3"}); !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		t.Errorf("got %v", err)
	}
}

func TestAdoptionIsExplicitAndChecksTheOwnerLive(t *testing.T) {
	f := newFixture(t)
	former := f.replaceOwner()
	orphan, foreign := f.seed(f.secret("orphan"), nil), f.seed(f.secret("foreign"), former)
	contested, relabelled, late := f.seed(f.secret("contested"), nil), f.seed(f.secret("relabelled"), nil), f.seed(f.secret("late"), nil)

	for range 2 {
		if f.ok(f.client().Adopt(f.ctx, orphan)); !metav1.IsControlledBy(orphan, f.owner) {
			t.Errorf("after its adoption it is %v", orphan)
		}
	}
	f.ok(f.client().Get(f.ctx, client.ObjectKeyFromObject(orphan), f.secret("")))
	foreign.SetOwnerReferences(nil)
	f.refused(f.client().Adopt(f.ctx, foreign), ownership.Foreign)

	rival := contested.DeepCopyObject().(client.Object)
	f.atLastMoment(func() {
		rival.SetOwnerReferences(controlledBy(former))
		f.ok(f.admin.Update(f.ctx, rival))
	})
	f.refused(f.client().Adopt(f.ctx, contested), ownership.Changed)
	f.untouched(rival)

	f.ok(f.admin.Patch(f.ctx, f.secret("relabelled"), raw("application/merge-patch+json", `{"metadata":{"labels":{"not":"yours"}}}`)))
	f.refused(f.client().Adopt(f.ctx, relabelled), ownership.Changed)

	f.holdCache()
	f.ok(f.admin.Delete(f.ctx, f.owner))
	f.refused(f.client().Adopt(f.ctx, late), ownership.OwnerGone)
	f.untouched(late)
}

func TestClusterWideOwnerHasChildrenAnywhere(t *testing.T) {
	f := newFixture(t)
	owner := &corev1.Namespace{}
	f.ok(f.admin.Get(f.ctx, client.ObjectKey{Name: f.namespace}, owner))
	c := ownership.New(f.live, f.live).For(owner)
	generated := f.secret("")
	generated.GenerateName = "child-"
	f.ok(c.Create(f.ctx, generated))
	f.ok(c.Create(f.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace + "-child"}}))
	var secrets corev1.SecretList
	if f.ok(c.List(f.ctx, &secrets)); len(secrets.Items) != 1 || secrets.Items[0].Name != generated.Name {
		t.Errorf("listed %v", secrets.Items)
	}
}
