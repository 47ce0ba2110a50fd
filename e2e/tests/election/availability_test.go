package election_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// tenure runs a command as an admin, requires an exit status, and returns all that it printed.
func (f *fixture) tenure(status int, command string) string {
	p := f.run("tenure", append(strings.Fields(command), f.Route(f.Kube.Admin).Flags...)...)
	p.AwaitExit()
	printed := p.Output() + strings.Join(p.Lines(), "\n")
	f.Require(p.ExitCode() == status, "tenure %s exited with %d, want %d:\n%s", command, p.ExitCode(), status, printed)
	return printed
}

func TestCandidateThatCrashedSoonDoesNotUnseatItsSuccessor(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	f.startController()
	f.addCandidate(workload.Tenure, "1.1.0")
	older := f.addCandidate(workload.Tenure, "1.0.0")
	f.awaitLeader("1.0.0")
	older.Crash()
	f.addCandidate(workload.Tenure, "1.0.0") // It is back before its Lease has expired.
	f.awaitLeader("1.1.0")
	f.Until("an Event says why", func() bool {
		var events eventsv1.EventList
		f.Must(f.List(f.Ctx, &events, client.InNamespace(f.Namespace)))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Reason == "BackingOff" && e.Regarding.Name == "1.0.0" })
	})
	if f.awaitRenewals(2); f.replicas.Working().Name != "1.1.0" {
		t.Error("the crashed candidate has taken the Lease back")
	}
}

func TestTransferKeepsTheFormerHolderAway(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	controller := f.startController()
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		f.addCandidate(workload.Tenure, version)
	}
	f.awaitLeader("1.0.0")
	f.Until("all three stand", func() bool { return strings.Count(f.tenure(0, "leases -o json"), "binary_version") == 3 })
	f.tenure(1, "leases transfer lease --to nobody")
	f.tenure(0, "leases transfer lease")
	f.awaitLeader("1.1.0")
	f.tenure(0, "leases transfer lease") // The first holder still stands aside.
	f.awaitLeader("1.2.0")
	f.tenure(1, "leases transfer lease")
	f.tenure(0, "leases transfer lease --to 1.1.0")
	f.awaitLeader("1.1.0")
	if f.awaitRenewals(2); v1alpha1.PreferredHolder(f.lease()) != "" {
		t.Error("the controller moves the Lease back")
	}

	// Without a controller it fails, and leaves the ranks as they were.
	controller.Terminate()
	f.tenure(4, "leases transfer lease --to 1.0.0 --timeout 3s")
	if table := f.tenure(0, "leases"); strings.Count(table, "  aside\n") != 2 || f.replicas.Overlaps() > 0 {
		t.Errorf("%d terms overlapped, and the candidates are:\n%s", f.replicas.Overlaps(), table)
	}
}

func TestMissingControllerAndLostServerAreBothReported(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	route, metrics, probes := f.Route(f.Kube.Admin), f.ReservePort(), f.ReservePort()
	operator := f.run("ownership-operator", append(route.Flags, "--coordinated-election", "--name=a", "--binary-version=1.0.0", "--lease-duration=2s",
		"--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)...)
	operator.AwaitLog("check that the election controller runs")
	f.Until("a series says so", func() bool {
		unelected, err := harness.Metric(f.Ctx, metrics, "tenure_candidate_unelected")
		return err == nil && unelected == 1
	})
	if table := f.tenure(0, "leases"); !strings.Contains(table, "the election controller is not running") {
		t.Errorf("tenure leases says:\n%s", table)
	}

	awaitProbe := func(status int) {
		f.Until("/readyz gives "+http.StatusText(status), func() bool {
			req, _ := http.NewRequestWithContext(f.Ctx, http.MethodGet, "http://"+probes+"/readyz", nil)
			resp, err := http.DefaultClient.Do(req)
			return err == nil && resp.Body.Close() == nil && resp.StatusCode == status
		})
	}
	awaitProbe(http.StatusOK)
	route.Hang("")
	awaitProbe(http.StatusInternalServerError)
	operator.AwaitLog("the API server does not answer").AwaitLog("cannot read the Lease")
}
