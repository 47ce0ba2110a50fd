package election_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// An alert on "no leader" needs a series from a replica that has never led.
func TestCandidateWithoutAControllerReportsThatItDoesNotLead(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	route := f.Route(f.Kube.Admin)
	metrics := f.ReservePort()
	f.run("ownership-operator", append(route.Flags, "--coordinated-election", "--name=a", "--binary-version=1.0.0", "--metrics-bind-address="+metrics)...).AwaitLog("campaigning")
	f.Until("the operator reports that it does not lead", func() bool {
		leading, err := harness.Metric(f.Ctx, metrics, "tenure_candidate_leading")
		return err == nil && leading == 0
	})
}

func TestOperatorHandsOverToAnOlderVersionAndTakesOverAgain(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	f.startController("--leader-elect")
	route := f.Route(f.Kube.Admin)
	start := func(version string) *harness.Process {
		return f.run("ownership-operator", slices.Concat(route.Flags,
			[]string{"--coordinated-election", "--name=" + version, "--binary-version=" + version, "--lease-duration=" + duration.String()})...)
	}
	// served creates a set, and requires that p is the operator that creates its children.
	served := func(p *harness.Process, name string) {
		set := sets.Set(f.Namespace, name, 0, 0)
		f.Must(f.Create(f.Ctx, set))
		f.Until(name+" is ready", func() bool {
			f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(set), set))
			return meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready)
		})
		p.AwaitLog("child=" + name + "-0-")
	}

	newer := start("1.1.0")
	served(newer, "first")
	older := start("1.0.0")
	older.AwaitLog("term began")
	newer.AwaitLog("cause=preferred")
	served(older, "second")
	older.Terminate()
	served(newer, "third")
	if log := strings.Join(newer.Lines(), "\n"); strings.Contains(log, "child=second") || strings.Count(log, "term began") != 2 {
		t.Errorf("the newer one logged:\n%s", log)
	}
}
