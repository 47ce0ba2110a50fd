//go:build kind

package kind_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// The sample set has four prefill pods and one decode pod. Neither role may ever have fewer ready.
func TestSetRollsWithRealPodsAndTakesItsChildrenWithIt(t *testing.T) {
	f := newFixture(t)
	set := &v1alpha1.DisaggregatedSet{ObjectMeta: named("llm")}
	ours := []client.ListOption{client.InNamespace(kind.Namespace), client.MatchingLabels{"tenure.example.com/set": set.Name}}
	wanted := map[string]int{"prefill": 4, "decode": 1}
	var start corev1.PodList
	f.Must(f.List(f.Ctx, &start, ours...))
	present := map[types.UID]*corev1.Pod{}
	for _, pod := range start.Items {
		present[pod.UID] = &pod
	}
	changes, err := f.Watch(f.Ctx, &corev1.PodList{}, append(ours, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: start.ResourceVersion}})...)
	f.Must(err)
	defer changes.Stop()

	const label = "/spec/leaderWorkerTemplate/workerTemplate/spec/containers/0/args/1"
	f.Must(f.Patch(f.Ctx, set, client.RawPatch(types.JSONPatchType, []byte(`[
		{"op":"replace","path":"/spec/roles/0`+label+`","value":"v2"}, {"op":"replace","path":"/spec/roles/1`+label+`","value":"v2"}]`))))
	for done := false; !done; {
		var change watch.Event
		select {
		case change = <-changes.ResultChan():
		case <-time.After(2 * time.Minute):
		}
		pod, ok := change.Object.(*corev1.Pod)
		if !ok {
			t.Fatalf("the rollout has stalled, or the watch has ended: %v", change)
		}
		if present[pod.UID] = pod; change.Type == watch.Deleted {
			delete(present, pod.UID)
		}
		ready, updated := map[string]int{}, 0
		for _, pod := range present {
			if serves(pod) {
				ready[pod.Labels["tenure.example.com/role"]]++
			}
			if serves(pod) && slices.Contains(pod.Spec.Containers[0].Args, "v2") {
				updated++
			}
		}
		if ready["prefill"] < wanted["prefill"] || ready["decode"] < wanted["decode"] {
			t.Fatalf("only %v were ready", ready)
		}
		done = updated == 5 && len(present) == 5
	}
	f.Must(cluster.AwaitRollout(f.Ctx, set))

	count := func() (n int) {
		for _, list := range []client.ObjectList{&lwsv1.LeaderWorkerSetList{}, &corev1.ServiceList{}, &appsv1.StatefulSetList{}, &corev1.PodList{}} {
			f.Must(f.List(f.Ctx, list, client.InNamespace(kind.Namespace)))
			f.Must(meta.EachListItem(list, func(item runtime.Object) error {
				if strings.HasPrefix(item.(client.Object).GetName(), set.Name+"-") {
					n++
				}
				return nil
			}))
		}
		return n
	}
	// Expect two children, four Services, four StatefulSets and five pods.
	f.Until("only the new revision is left", func() bool { return count() == 2+4+4+5 })
	f.Must(f.Delete(f.Ctx, set))
	f.Until("the garbage collector has removed them all", func() bool { return count() == 0 })
}
