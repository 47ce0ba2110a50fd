package coordinated_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// An alert on "no leader" needs a series from a replica that has never led.
func TestCandidateWithoutAControllerReportsThatItDoesNotLead(t *testing.T) {
	f := newFixture(t, kube.Default)
	route, err := f.Lab.Route(f.cluster.Admin, f.Namespace)
	f.ok(err)
	metrics, err := f.Lab.ReservePort(f.ctx)
	f.ok(err)
	f.awaitLog(f.run("ownership-operator", append(route.Flags, "--coordinated-election", "--name=a", "--binary-version=1.0.0", "--metrics-bind-address="+metrics)...), "campaigning")
	f.until("it serves the series", func() bool {
		leading, err := lab.Metric(f.ctx, metrics, "tenure_candidate_leading")
		return err == nil && leading == 0
	})
}

func TestOperatorHandsOverToAnOlderVersionAndTakesOverAgain(t *testing.T) {
	f := newFixture(t, kube.Default)
	f.startController("--leader-elect")
	route, err := f.Lab.Route(f.cluster.Admin, f.Namespace)
	f.ok(err)
	start := func(version string) *lab.Process {
		return f.run("ownership-operator", slices.Concat(route.Flags,
			[]string{"--coordinated-election", "--name=" + version, "--binary-version=" + version, "--lease-duration=" + duration.String()})...)
	}
	// served requires that p, and so no other, makes a new set's children.
	served := func(p *lab.Process, name string) {
		set := kube.Set(f.Namespace, name, 0, 0)
		f.ok(f.Create(f.ctx, set))
		f.until(name+" is ready", func() bool {
			f.ok(f.Get(f.ctx, client.ObjectKeyFromObject(set), set))
			return meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.Ready)
		})
		f.awaitLog(p, "child="+name+"-0-")
	}

	newer := start("1.1.0")
	served(newer, "first")
	older := start("1.0.0")
	f.awaitLog(older, "term began")
	f.awaitLog(newer, "cause=preferred")
	served(older, "second")
	f.ok(older.Terminate(f.ctx))
	served(newer, "third")
	if log := strings.Join(newer.Lines(), "\n"); strings.Contains(log, "child=second") || strings.Count(log, "term began") != 2 {
		t.Errorf("the newer one logged:\n%s", log)
	}
}
