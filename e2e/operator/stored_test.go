package operator_test

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// If a stored set's revision changed, an upgrade would restart every pod.
func TestSetOfEachReleaseKeepsItsChildren(t *testing.T) {
	lab.EachRelease(t, ".yaml", func(t *testing.T, path string) {
		f, _ := running(t)
		set := &v1alpha1.DisaggregatedSet{}
		f.ok(yaml.Unmarshal([]byte(f.read(samplePath)), set))
		set.Namespace = f.Namespace
		f.ok(f.Create(f.ctx, set))
		f.has(set, "0-R-decode=1 0-R-prefill=2")
		f.ok(cluster.Dump(f.ctx, f.Namespace, path, set, &lwsv1.LeaderWorkerSet{}, &corev1.Service{}))
	}, func(t *testing.T, path string) {
		t.Parallel()
		f := newFixture(t)
		f.ok(cluster.Restore(f.ctx, f.Namespace, path))
		f.simulateGroups()
		f.startOperator()
		set := &v1alpha1.DisaggregatedSet{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "llm"}}
		f.edit(set, func() { set.Spec.Roles[1].Spec.Replicas = new(int32(3)) })
		f.has(set, "0-R-decode=3 0-R-prefill=2")
		if requests := f.Route.Requests(); requests[http.MethodPost]+requests[http.MethodDelete] > 0 {
			t.Errorf("to scale a role, the operator made the requests %v", requests)
		}
	})
}
