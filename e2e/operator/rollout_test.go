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

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

type bounds struct{ fewestReady, most int32 }

// watchBounds replays every change to the children from now on. The function that it
// returns gives each role's extremes.
func (f *fixture) watchBounds() func() map[string]bounds {
	var list lwsv1.LeaderWorkerSetList
	f.ok(f.List(f.ctx, &list, client.InNamespace(f.Namespace)))
	children := map[string]*lwsv1.LeaderWorkerSet{}
	for i, child := range list.Items {
		children[child.Name] = &list.Items[i]
	}
	return func() map[string]bounds {
		const last = "end-of-the-watch"
		f.ok(f.Create(f.ctx, kube.Child(f.Namespace, last, 0, nil)))
		from := &client.ListOptions{Namespace: f.Namespace, Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}}
		changes, err := f.Watch(f.ctx, &lwsv1.LeaderWorkerSetList{}, from)
		f.ok(err)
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
	f, operator := running(t)
	set := kube.Set(f.Namespace, "llm", 6, 4)
	set.Spec.Roles[1].Spec.RolloutStrategy.RollingUpdateConfiguration = &v1alpha1.RollingUpdateConfiguration{MaxUnavailable: new(intstr.FromString("25%"))}
	f.ok(f.Create(f.ctx, set))
	f.await(set, v1alpha1.Ready)
	extremes := f.watchBounds()

	f.edit(set, func() { kube.SetImage(set, kube.BrokenImage) })
	f.until("the update has stalled at its first step", func() bool {
		return f.await(set, v1alpha1.Progressing).Reason == "RollingUpdate" && set.Status.UpdatedReplicas == 2 && set.Status.ReadyReplicas == 10
	})
	if !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Available) {
		t.Errorf("the conditions are %v", set.Status.Conditions)
	}

	// It dies as it is about to add a replica.
	kube.SetImage(set, "v2")
	write := f.Route.Hold(f.ctx, "PATCH", disaggregated.Revision(set)+"-prefill")
	f.edit(set, func() { kube.SetImage(set, "v2") })
	f.ok(write.Wait())
	operator.Kill()
	f.ok(write.Deliver())
	f.startOperator()
	f.has(set, "0-R-decode=4 0-R-prefill=6")
	if got := extremes(); got["prefill"] != (bounds{6, 7}) || got["decode"] != (bounds{3, 4}) {
		t.Errorf("the fewest ready and the most replicas were %v", got)
	}
}

func TestNothingGrowsWhileItsRoomCannotBeMade(t *testing.T) {
	f, _ := running(t)
	set := kube.Set(f.Namespace, "llm", 2, 2)
	for i := range set.Spec.Roles {
		set.Spec.Roles[i].Spec.RolloutStrategy.RollingUpdateConfiguration = &v1alpha1.RollingUpdateConfiguration{}
	}
	f.ok(f.Create(f.ctx, set))
	f.await(set, v1alpha1.Ready)
	extremes, old := f.watchBounds(), f.children()[0]

	// The first shrinking is refused, because the child has changed meanwhile.
	write := f.Route.Hold(f.ctx, "PATCH", old.Name)
	f.edit(set, func() { kube.SetImage(set, "v2") })
	f.ok(write.Wait())
	f.ok(f.Patch(f.ctx, &old, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"touched":"yes"}}}`))))
	f.ok(write.Deliver())
	f.has(set, "0-R-decode=2 0-R-prefill=2")
	if got := extremes(); got["prefill"] != (bounds{1, 2}) || got["decode"] != (bounds{1, 2}) {
		t.Errorf("the fewest ready and the most replicas were %v", got)
	}
}

func TestGroupsThatAreAboutToGoDoNotCountAsReady(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.startOperator()
	set := kube.Set(f.Namespace, "llm", 4, 4)
	f.ok(f.Create(f.ctx, set))
	f.await(set, v1alpha1.Progressing)
	for _, child := range f.children() {
		f.ok(f.Status().Patch(f.ctx, &child, client.RawPatch(types.MergePatchType, []byte(`{"status":{"replicas":4,"readyReplicas":2}}`))))
	}
	f.until("the ready ones are counted", func() bool { f.reread(set); return set.Status.ReadyReplicas == 4 })

	// The two that are ready may be the two that go.
	f.edit(set, func() {
		set.Spec.Roles[0].Spec.Replicas, set.Spec.Roles[1].Spec.Replicas = new(int32(2)), new(int32(2))
	})
	f.until("the change is seen", func() bool { f.reread(set); return set.Status.ObservedGeneration == set.Generation })
	if set.Status.ReadyReplicas != 0 || meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready) {
		t.Errorf("the status is %+v", set.Status)
	}
}
