package operator_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

func TestStandbyTakesOverFromALeaderThatStops(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route = f.Route(server.Admin) // The generated role does not allow the Lease.
	leader := f.startOperator("--leader-elect")
	leader.AwaitLog("Starting workers")
	standby := f.startOperator("--leader-elect")
	standby.AwaitLog("leader lease")

	set := sets.Set(f.Namespace, "llm", 0, 0)
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Ready)
	if line := standby.Logged("Starting workers"); line != "" {
		t.Errorf("the standby started its workers too: %s", line)
	}
	leader.Terminate()
	sets.Edit(f.Testbed, set, func() { set.Spec.Slices = 2 })
	f.await(set, v1alpha1.Ready)
}

func TestBadSettingsEndTheOperatorWithTheCause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Close()
	for flag, want := range map[string]struct {
		status int
		text   string
	}{
		"--log-level=loud":                   {2, "--log-level"},
		"--kubeconfig=/no/such":              {1, "--kubeconfig: stat /no/such"},
		"--leader-elect --lease-duration=1m": {2, "need --coordinated-election"},
		"--coordinated-election --name=a --binary-version=1.0.0 --lease-duration=1s": {2, "from 2s to 1h"},
		"--coordinated-election --name=a --binary-version=1.0.0":                     {1, "connection refused"},
		"--log-level=info": {1, "connection refused"},
	} {
		p := f.startOperator(strings.Fields(flag)...)
		p.AwaitExit()
		if p.ExitCode() != want.status || !slices.ContainsFunc(p.Lines(), func(line string) bool { return strings.Contains(line, want.text) }) {
			t.Errorf("%s: status %d and %q, want %v", flag, p.ExitCode(), p.Lines(), want)
		}
	}
}
