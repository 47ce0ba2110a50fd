//go:build kind

package kind_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/libs/candidate"
)

// newNamespace returns a namespace that is deleted after the test, once the fixture has saved the logs.
func newNamespace(t *testing.T, prefix string) (*fixture, string) {
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
	t.Cleanup(func() { _ = cluster.Client.Delete(suite, home) })
	f := newFixture(t)
	f.Must(f.Create(f.Ctx, home))
	return f, home.Name
}

// The release takes over the CRDs and ClusterRoles that the platform's bases have applied, as it would
// for a user who moves to Helm. It is not uninstalled, because the platform still needs those roles.
// e2e/tests/deploy installs and uninstalls it on an empty API server.
func TestChartInstallsAndUpgradesWorkingControllers(t *testing.T) {
	f, namespace := newNamespace(t, "chart")
	helm := func(verb string, flags ...string) {
		chart := filepath.Join(cluster.Checkout, "deploy", "charts", "tenure-controllers")
		args := append([]string{verb, "tenure", chart, "--kubeconfig", cluster.Path("kubeconfig"), "--namespace", namespace}, flags...)
		cmd := exec.CommandContext(f.Ctx, filepath.Join(cluster.Checkout, "bin", "tools", "helm"), args...) //nolint:gosec // The test's own arguments.
		cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
		output, err := cmd.CombinedOutput()
		f.Require(err == nil, "helm %s: %v\n%s", verb, err, output)
		for _, name := range []string{"ownership-operator", "election-controller"} {
			f.Must(cluster.AwaitRollout(f.Ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}))
		}
	}
	admin, err := clientcmd.BuildConfigFromFlags("", cluster.Path("kubeconfig"))
	f.Must(err)
	// exercise gives each controller new work, and returns the holders of the controllers' own Leases.
	exercise := func(name string) (leaders [2]string) {
		set := sets.Set(namespace, name, 0, 0)
		f.Must(f.Create(f.Ctx, set))
		var replicas workload.Group
		defer func() { f.Must(replicas.Close()) }()
		replicas.Start(f.Ctx, admin, workload.Tenure, candidate.Config{Namespace: namespace, Lease: name, Name: name, BinaryVersion: "1.0.0"})
		f.Until("the candidate leads", func() bool { return replicas.Working().Name == name })
		f.Must(cluster.AwaitRollout(f.Ctx, set))
		for i, controller := range []string{"ownership-operator", "election-controller"} {
			var lease coordinationv1.Lease
			f.Must(f.Get(f.Ctx, client.ObjectKey{Namespace: namespace, Name: controller}, &lease))
			leaders[i] = *lease.Spec.HolderIdentity
		}
		return leaders
	}

	helm("install", "--take-ownership", "--set=watchNamespace="+namespace+",ownershipOperator.replicas=1,electionController.replicas=1")
	before := exercise("before")
	helm("upgrade", "--reuse-values", "--set=ownershipOperator.podAnnotations.upgraded=yes,electionController.extraArgs={--window=3s}")
	f.Until("the old pods are gone", func() bool {
		var pods corev1.PodList
		f.Must(f.List(f.Ctx, &pods, client.InNamespace(namespace)))
		return len(pods.Items) == 2
	})
	if after := exercise("after"); after[0] == before[0] || after[1] == before[1] {
		t.Errorf("the leaders were %q, and are %q after the upgrade", before, after)
	}
}
