//go:build kind

package kind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/libs/candidate/fence"
)

func TestDeployedFencesAdmitTheirLeaders(t *testing.T) {
	f := newFixture(t)
	var record corev1.ConfigMap
	f.Until("the workload has written through its fence", func() bool {
		return f.Get(f.Ctx, client.ObjectKey{Namespace: kind.Namespace, Name: "workload"}, &record) == nil
	})
	for lease, by := range map[string]fence.By{"ownership-operator": fence.ByPod, "workload": fence.ByTerm} {
		if report := ask[fence.Report](f, "fence", "check", lease, "-n", kind.Namespace); report.Fence.By != by || report.AnchorMissing {
			t.Errorf("the check of %s reported %+v", lease, report)
		}
	}
}

// LeaderWorkerSet's controller is a stock controller-runtime manager, and knows nothing of Tenure.
func TestFencedThirdPartyControllerIsRefusedOnlyOnceItHasLostItsLease(t *testing.T) {
	f := newFixture(t)
	const namespace = "lws-system"
	controller := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "lws-controller-manager"}}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "b8b2488c.x-k8s.io"}}
	scale := func(replicas int) {
		f.change(controller, fmt.Sprintf(`[{"op":"replace","path":"/spec/replicas","value":%d}]`, replicas))
	}
	handTo := func(holder string) {
		f.Must(f.Patch(f.Ctx, lease, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"holderIdentity":%q,"leaseDurationSeconds":3600}}`, holder))))
	}
	scale(2)
	report := ask[fence.Report](f, "fence", "add", lease.Name, "-n", namespace, "--service-account", "lws-controller-manager")
	former, _, _ := strings.Cut(report.Holder, "_")
	var pods corev1.PodList
	f.Must(f.List(f.Ctx, &pods, client.InNamespace(namespace)))
	standby := pods.Items[slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name != former && serves(&pod) })].Name

	// The Lease goes to the other pod, and the leader works on until its renew deadline, as after a pause.
	set := sets.Child(kind.Namespace, "fenced", 1, nil)
	set.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec = kind.PodSpec("tenure-demo", "idle")
	handTo(standby + "_soon")
	f.Must(f.Create(f.Ctx, set))
	f.Until("the former leader logs a refusal", func() bool {
		return slices.ContainsFunc([]bool{false, true}, func(previous bool) bool {
			log, _ := cluster.Kube.CoreV1().Pods(namespace).GetLogs(former, &corev1.PodLogOptions{Previous: previous}).DoRaw(f.Ctx)
			return strings.Contains(string(log), "is held by "+standby)
		})
	})
	err := f.Get(f.Ctx, client.ObjectKeyFromObject(set), &appsv1.StatefulSet{})
	f.Require(apierrors.IsNotFound(err), "reading the StatefulSet that the former leader wanted gave %v", err)

	// Keep the standby, and let it take the Lease. It does the work through the fence.
	f.Must(f.Patch(f.Ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: former}},
		client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"controller.kubernetes.io/pod-deletion-cost":"-1"}}}`))))
	scale(1)
	handTo("")
	f.Until("the new leader has made the set ready", func() bool {
		f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(set), set))
		return set.Status.ReadyReplicas == 1
	})
	if report = ask[fence.Report](f, "fence", "check", lease.Name, "-n", namespace); !strings.HasPrefix(report.Holder, standby) {
		t.Errorf("the holder is %s, want %s", report.Holder, standby)
	}
	f.Must(f.Delete(f.Ctx, set))
	f.tenure("fence", "remove", lease.Name, "-n", namespace)
}
