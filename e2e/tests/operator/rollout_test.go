package operator_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

type bounds struct{ fewestReady, most int32 }

// watchBounds returns a function that replays every change to the children since this call, and
// gives each role's fewest ready replicas and most desired replicas.
func (f *fixture) watchBounds() func() map[string]bounds {
	var list lwsv1.LeaderWorkerSetList
	f.Must(f.List(f.Ctx, &list, client.InNamespace(f.Namespace)))
	children := map[string]*lwsv1.LeaderWorkerSet{}
	for i, child := range list.Items {
		children[child.Name] = &list.Items[i]
	}
	return func() map[string]bounds {
		const last = "end-of-the-watch"
		f.Must(f.Create(f.Ctx, sets.Child(f.Namespace, last, 0, nil)))
		from := &client.ListOptions{Namespace: f.Namespace, Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}}
		changes, err := f.Watch(f.Ctx, &lwsv1.LeaderWorkerSetList{}, from)
		f.Must(err)
		defer changes.Stop()
		extremes := map[string]bounds{}
		for change := range changes.ResultChan() {
			child, ok := change.Object.(*lwsv1.LeaderWorkerSet)
			if !ok {
				break
			}
			if child.Name == last {
				return extremes
			}
			if children[child.Name] = child; change.Type == watch.Deleted {
				delete(children, child.Name)
			}
			role, now := child.Labels[v1alpha1.RoleLabel], bounds{}
			for _, c := range children {
				if c.Labels[v1alpha1.RoleLabel] == role {
					now = bounds{now.fewestReady + min(c.Status.ReadyReplicas, *c.Spec.Replicas), now.most + *c.Spec.Replicas}
				}
			}
			if was, ok := extremes[role]; ok {
				now = bounds{min(was.fewestReady, now.fewestReady), max(was.most, now.most)}
			}
			extremes[role] = now
		}
		f.Fatal("the watch ended early")
		return nil
	}
}

func TestUpdateKeepsItsLimitsThroughABrokenImageAnotherChangeAndACrash(t *testing.T) {
	f, operator := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 6, 4)
	set.Spec.Roles[1].Spec.RolloutStrategy.RollingUpdateConfiguration = &v1alpha1.RollingUpdateConfiguration{MaxUnavailable: new(intstr.FromString("25%"))}
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Ready)
	extremes := f.watchBounds()

	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, sets.BrokenImage) })
	f.Until("the update has stalled at its first step", func() bool {
		return f.await(set, v1alpha1.Progressing).Reason == "RollingUpdate" && set.Status.UpdatedReplicas == 2 && set.Status.ReadyReplicas == 10
	})
	if !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Available) {
		t.Errorf("the conditions are %v", set.Status.Conditions)
	}

	// Kill the operator while its request to add a replica is in flight.
	sets.SetImage(set, "v2")
	write := f.route.Hold(f.Ctx, "PATCH", disaggregated.Revision(set)+"-prefill")
	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, "v2") })
	f.Must(write.Wait())
	operator.Kill()
	f.Must(write.Deliver())
	f.startOperator()
	f.requireChildren(set, "0-R-decode=4 0-R-prefill=6")
	if got := extremes(); got["prefill"] != (bounds{6, 7}) || got["decode"] != (bounds{3, 4}) {
		t.Errorf("the fewest ready and the most replicas were %v", got)
	}
}

func TestNothingGrowsWhileItsRoomCannotBeMadeAndEachStepIsAnEvent(t *testing.T) {
	f, _ := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 2, 2)
	for i := range set.Spec.Roles {
		set.Spec.Roles[i].Spec.RolloutStrategy.RollingUpdateConfiguration = &v1alpha1.RollingUpdateConfiguration{}
	}
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Ready)
	extremes, old := f.watchBounds(), f.children()[0]

	// The first scale-down is refused, because the child has changed meanwhile.
	write := f.route.Hold(f.Ctx, "PATCH", old.Name)
	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, "v2") })
	f.Must(write.Wait())
	f.merge(&old, `{"metadata":{"labels":{"touched":"yes"}}}`)
	f.Must(write.Deliver())
	f.requireChildren(set, "0-R-decode=2 0-R-prefill=2")
	revision := set.Status.Revision
	for _, event := range [][2]string{
		{"RollingUpdateStarted", revision},
		{"ScaledChild", old.Name + " from 2 to 1"},
		{"CreatedChild", revision + "-decode"},
		{"CreatedChild", revision + "-prefill"},
		{"ScaledChild", revision + "-decode from 1 to 2"},
		{"DeletedChild", old.Name},
		{"RollingUpdateFinished", revision},
	} {
		f.awaitEvent(set, event[0], event[1])
	}
	if got := extremes(); got["prefill"] != (bounds{1, 2}) || got["decode"] != (bounds{1, 2}) {
		t.Errorf("the fewest ready and the most replicas were %v", got)
	}
}

// In an upgrade, the other operator may act on a later spec while a write is in flight.
func TestLateStepDoesNotUndoALaterOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.startOperator()
	set := sets.Set(f.Namespace, "llm", 1, 1)
	set.Spec.Slices = 2
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Progressing)
	for slice, step := range []struct {
		method     string
		edit, next func()
	}{
		{"PATCH", func() { set.Spec.Roles[0].Spec.Replicas = new(int32(2)) }, func() { set.Spec.Roles[0].Spec.Replicas = new(int32(3)) }},
		{"DELETE", func() { set.Spec.Slices = 1 }, func() { set.Spec.Slices = 2 }},
	} {
		child := sets.Child(f.Namespace, disaggregated.ChildName("llm", slice, set.Status.Revision, "prefill"), 0, nil)
		write := f.route.Hold(f.Ctx, step.method, child.Name)
		sets.Edit(f.Testbed, set, step.edit)
		f.Must(write.Wait())
		sets.Edit(f.Testbed, set, step.next)
		f.merge(child, `{"metadata":{"labels":{"touched":"yes"}},"spec":{"replicas":3}}`)
		uid, generation := child.UID, child.Generation
		f.Must(write.Deliver())
		f.await(set, v1alpha1.Progressing)
		if err := f.Get(f.Ctx, client.ObjectKeyFromObject(child), child); err != nil || child.UID != uid || child.Generation != generation {
			t.Fatalf("the late %s was applied: %v", step.method, err)
		}
	}
}

func TestGroupsThatAreAboutToGoDoNotCountAsReady(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.startOperator()
	set := sets.Set(f.Namespace, "llm", 4, 4)
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Progressing)
	for _, child := range f.children() {
		f.Must(f.Status().Patch(f.Ctx, &child, client.RawPatch(types.MergePatchType, []byte(`{"status":{"replicas":4,"readyReplicas":2}}`))))
	}
	f.Until("the ready ones are counted", func() bool { f.reread(set); return set.Status.ReadyReplicas == 4 })

	// When a role shrinks from four to two, the two ready groups may be the ones that are removed.
	sets.Edit(f.Testbed, set, func() {
		set.Spec.Roles[0].Spec.Replicas, set.Spec.Roles[1].Spec.Replicas = new(int32(2)), new(int32(2))
	})
	f.Until("the change is seen", func() bool { f.reread(set); return set.Status.ObservedGeneration == set.Generation })
	if set.Status.ReadyReplicas != 0 || meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready) {
		t.Errorf("the status is %+v", set.Status)
	}
}
