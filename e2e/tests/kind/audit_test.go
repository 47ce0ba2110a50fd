//go:build kind

package kind_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
)

// auditedSet is a DisaggregatedSet of either API, given its apiVersion and a pod spec.
const auditedSet = `
apiVersion: %s
kind: DisaggregatedSet
metadata: {name: llm}
spec:
  roles:
    - name: prefill
      spec: {replicas: 1, leaderWorkerTemplate: {workerTemplate: {spec: %[2]s}}}
    - name: decode
      spec: {replicas: 1, leaderWorkerTemplate: {workerTemplate: {spec: %[2]s}}}
`

const auditedDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: %s}
`

type auditReport struct {
	Result, Namespace string
	Children          []string
	Checks            []struct{ Stage, Beside, Kind, Result, Detail string }
	Findings          []auditFinding
}

type auditFinding struct {
	Stage, Kind, Name, Action, Manager string
	Fields                             []string
}

// audit runs "tenure audit" on a manifest. If it made a scratch namespace, audit waits until that is gone.
func (f *fixture) audit(manifest string, wantStatus int, flags ...string) (report auditReport) {
	var progress strings.Builder
	cmd := exec.CommandContext(f.Ctx, filepath.Join(cluster.Checkout, "bin", "tenure"), //nolint:gosec // The test's own arguments.
		append([]string{"audit", "-f", "-", "--kubeconfig", cluster.Path("kubeconfig"), "--settle=1s", "--timeout=1m", "-o", "json"}, flags...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(manifest), &progress
	output, err := cmd.Output()
	f.Logf("%s%s", &progress, output)
	f.Require(cmd.ProcessState.ExitCode() == wantStatus, "got %v, want exit status %d", err, wantStatus)
	f.Must(json.Unmarshal(output, &report))
	f.Until("the scratch namespace is gone", func() bool {
		return slices.Contains(flags, "--namespace") || apierrors.IsNotFound(f.Get(f.Ctx, client.ObjectKey{Name: report.Namespace}, &corev1.Namespace{}))
	})
	return report
}

// Here the garbage collector and the children's own controllers act on the decoys too. A predecessor
// check passes or fails only if its decoys were held back from the collector.
func TestAudit(t *testing.T) {
	parent := newFixture(t)
	pod, err := json.Marshal(kind.PodSpec("tenure-demo", "idle"))
	parent.Must(err)

	t.Run("finds the bug in LeaderWorkerSet's DisaggregatedSet controller", func(t *testing.T) {
		t.Parallel()
		report := newSubtestFixture(t).audit(fmt.Sprintf(auditedSet, "disaggregatedset.x-k8s.io/v1", pod), 1, "--settle=2s")
		scaled := func(f auditFinding) bool {
			return f.Kind == "LeaderWorkerSet" && f.Action == "changed" && strings.HasPrefix(f.Manager, "lws") && slices.Contains(f.Fields, "spec.replicas")
		}
		for _, stage := range []string{"foreign", "predecessor"} {
			if !slices.ContainsFunc(report.Findings, func(f auditFinding) bool { return f.Stage == stage && scaled(f) }) {
				t.Errorf("no LeaderWorkerSet was scaled in the %s stage", stage)
			}
		}
	})

	t.Run("finds nothing in the Deployment controller", func(t *testing.T) {
		t.Parallel()
		f := newSubtestFixture(t)
		f.requirePassed(f.audit(fmt.Sprintf(auditedDeployment, pod), 0), "ReplicaSet/web-")
	})

	// The deployed operator watches only the platform's namespace, so this one runs on the host.
	t.Run("finds nothing in our operator", func(t *testing.T) {
		t.Parallel()
		f := newSubtestFixture(t)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "audited-"}}
		f.Must(f.Create(f.Ctx, namespace))
		t.Cleanup(func() { f.Must(f.Delete(f.Ctx, namespace)) })
		host := harness.NewTestbed(t, harness.Local(filepath.Join(cluster.Checkout, "bin")), 5*time.Minute)
		host.Start("operator", "ownership-operator", "--kubeconfig", cluster.Path("kubeconfig"), "--namespace", namespace.Name).AwaitLog("Starting workers")
		f.requirePassed(f.audit(fmt.Sprintf(auditedSet, "tenure.example.com/v1alpha1", pod), 0, "--namespace", namespace.Name), "LeaderWorkerSet/llm-")
	})
}

func (f *fixture) requirePassed(report auditReport, child string) {
	hasChild := slices.ContainsFunc(report.Children, func(name string) bool { return strings.HasPrefix(name, child) })
	f.Require(report.Result == "passed" && len(report.Findings) == 0 && len(report.Checks) >= 4 && hasChild, "want every check to pass, with a child %s", child)
}
