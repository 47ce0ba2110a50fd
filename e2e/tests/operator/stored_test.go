package operator_test

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// If a stored set's revision changed, an upgrade would restart every pod.
func TestSetOfEachReleaseKeepsItsChildren(t *testing.T) {
	harness.EachRelease(t, ".yaml", func(t *testing.T, path string) {
		f, _ := withOperator(t)
		set := &v1alpha1.DisaggregatedSet{}
		f.Must(yaml.Unmarshal([]byte(f.read(samplePath)), set))
		set.Namespace = f.Namespace
		f.Must(f.Create(f.Ctx, set))
		f.requireChildren(set, "0-R-decode=1 0-R-prefill=2")
		f.Must(server.Dump(f.Ctx, f.Namespace, path, set, &lwsv1.LeaderWorkerSet{}, &corev1.Service{}))
	}, func(t *testing.T, path string) {
		t.Parallel()
		f := newFixture(t)
		f.Must(server.Restore(f.Ctx, f.Namespace, path))
		sets.SimulateGroups(f.Testbed, 0)
		f.startOperator()
		set := &v1alpha1.DisaggregatedSet{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "llm"}}
		sets.Edit(f.Testbed, set, func() { set.Spec.Roles[1].Spec.Replicas = new(int32(3)) })
		f.requireChildren(set, "0-R-decode=3 0-R-prefill=2")
		if requests := f.route.Requests(); requests[http.MethodPost]+requests[http.MethodDelete] > 0 {
			t.Errorf("to scale a role, the operator made the requests %v", requests)
		}
	})
}
