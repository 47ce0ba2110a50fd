package kind_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure/tenure/e2e/harness/kind"
)

// The rules follow from how Kubernetes rolls a Parallel StatefulSet. With the feature gate
// MaxUnavailableStatefulSet it deletes at once all pods that have been ready for less than
// minReadySeconds. Without the gate it deletes the last pod even while an earlier one is down.
// e2e/tests/kind tries a rollout on a real cluster.
func TestNoRolloutCanTakeTheQuorumOrEveryInstance(t *testing.T) {
	for _, path := range []string{"etcd", "tso", "scheduling", "overlays/mtls", "../services/example/deploy"} {
		objects, err := (&kind.Cluster{Checkout: "../../.."}).Render(path)
		if err != nil {
			t.Fatal(err)
		}
		sets := 0
		for _, object := range objects {
			if object.GetKind() == "StatefulSet" {
				sets++
				t.Run(path+"/"+object.GetName(), func(t *testing.T) { checkRollout(t, object) })
			}
		}
		if sets == 0 {
			t.Errorf("%s has no StatefulSet", path)
		}
	}
}

func checkRollout(t *testing.T, object *unstructured.Unstructured) {
	var set appsv1.StatefulSet
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &set); err != nil {
		t.Fatal(err)
	}
	if set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		t.Error("the pod management policy cannot be changed on an existing installation")
	}
	if set.Spec.MinReadySeconds > 0 {
		t.Error("with minReadySeconds, a rollout soon after a start replaces every pod at once")
	}
	if hooks := set.Spec.Template.Spec.Containers[0].Lifecycle; hooks == nil || hooks.PreStop == nil || hooks.PreStop.Sleep == nil {
		t.Error("a pod stops before DNS caches know the address of the one replaced before it")
	}
	if set.Name != "etcd" {
		return
	}
	if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		t.Error("a rolling update takes a member while another is down")
	}
	if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "updateStrategy", "rollingUpdate"); !found || value != nil {
		t.Error("without rollingUpdate: null, kubectl apply fails on an installation that has a rolling update")
	}
}
