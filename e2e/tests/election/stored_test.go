package election_test

import (
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestElectionOfEachReleaseGoesOn(t *testing.T) {
	harness.EachRelease(t, ".yaml", func(t *testing.T, path string) {
		f := newFixture(t, apiserver.Default)
		f.startController()
		f.addCandidate(workload.Tenure, "1.0.0", v1alpha1.NewestVersion, v1alpha1.OldestEmulationVersion)
		f.awaitLeader("1.0.0")
		f.Must(f.Kube.Dump(f.Ctx, f.Namespace, path, &coordinationv1.Lease{}, &v1alpha1.LeaseCandidate{}))
	}, func(t *testing.T, path string) {
		f := newFixture(t, apiserver.Default)
		f.Must(f.Kube.Restore(f.Ctx, f.Namespace, path))
		if lease := f.lease(); v1alpha1.Holder(lease) != "1.0.0" || v1alpha1.StrategyOf(lease) != v1alpha1.NewestVersion || v1alpha1.Released(lease) {
			t.Errorf("the Lease is misread: %v", lease)
		}
		controller := f.startController()
		f.addCandidate(workload.Tenure, "0.9.0")
		f.awaitLeader("0.9.0")
		if line := controller.Logged("msg=elected"); !strings.Contains(line, "predecessor=expired") || controller.Logged("left out") != "" {
			t.Errorf("the controller did not wait for the stored Lease to expire: %s", line)
		}
	})
}
