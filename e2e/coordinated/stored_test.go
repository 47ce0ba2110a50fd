package coordinated_test

import (
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/workload"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestElectionOfEachReleaseGoesOn(t *testing.T) {
	lab.EachRelease(t, ".yaml", func(t *testing.T, path string) {
		f := newFixture(t, kube.Default)
		f.startController()
		f.stand(workload.Tenure, "1.0.0", v1alpha1.NewestVersion, v1alpha1.OldestEmulationVersion)
		f.works("1.0.0")
		f.ok(f.cluster.Dump(f.ctx, f.Namespace, path, &coordinationv1.Lease{}, &v1alpha1.LeaseCandidate{}))
	}, func(t *testing.T, path string) {
		f := newFixture(t, kube.Default)
		f.ok(f.cluster.Restore(f.ctx, f.Namespace, path))
		if lease := f.lease(); v1alpha1.Holder(lease) != "1.0.0" || v1alpha1.StrategyOf(lease) != v1alpha1.NewestVersion || v1alpha1.Released(lease) {
			t.Errorf("the Lease is misread: %v", lease)
		}
		controller := f.startController()
		f.stand(workload.Tenure, "0.9.0")
		f.works("0.9.0")
		if line := controller.Logged("msg=elected"); !strings.Contains(line, "predecessor=expired") || controller.Logged("left out") != "" {
			t.Errorf("the stored holder was not waited out: %s", line)
		}
	})
}
