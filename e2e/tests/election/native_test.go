package election_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
)

func TestClientGoCandidatesAreElectedAndFailOver(t *testing.T) {
	f := newFixture(t, apiserver.NativeAPI)
	f.startController("--native-candidates")
	first := f.addCandidate(workload.Native, "1.2.0")
	f.awaitLeader("1.2.0")
	f.addCandidate(workload.Native, "1.3.0")
	f.addCandidate(workload.Native, "1.1.0")
	if f.awaitRenewals(3); len(f.replicas.Terms()) != 1 {
		t.Fatal("the first holder was pre-empted")
	}
	first.Crash()
	f.awaitLeader("1.1.0")
	f.showsHolderAmong("1.1.0", 3)
}

func (f *fixture) showsHolderAmong(holder string, candidates int) {
	route := f.Route(f.Kube.Admin)
	p := f.run("tenure", "leases", route.Flags[0], "-o", "json")
	if p.AwaitExit(); !strings.Contains(p.Output(), `"holder":"`+holder) || strings.Count(p.Output(), `"native":true`) != candidates {
		f.Errorf("tenure leases gave %s", p.Output())
	}
}

func TestNativeCandidatesAreLeftToTheBuiltInController(t *testing.T) {
	f := newFixture(t, apiserver.GateOn)
	f.startController("--native-candidates")
	before := f.route.Requests()
	f.addCandidate(workload.Native, "1.2.0")
	f.awaitLeader("1.2.0")
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch} {
		if f.route.Requests()[method] != before[method] {
			t.Errorf("the requests went from %v to %v", before, f.route.Requests())
		}
	}
}

func TestBadSettingsEndTheControllerWithTheCause(t *testing.T) {
	f := newFixture(t, apiserver.Default)
	for flag, want := range map[string]struct {
		status int
		text   string
	}{
		"--window=0s":         {2, "--window is 0s, and must be from 1s to 1m"},
		"--collect-after=1s":  {2, "at least twice --window"},
		"--native-candidates": {1, "--runtime-config=coordination.k8s.io/v1beta1=true"},
	} {
		p := f.run("election-controller", append(slices.Clone(f.route.Flags), flag)...)
		if p.AwaitExit(); p.ExitCode() != want.status || !strings.Contains(p.Logged(""), want.text) {
			t.Errorf("%s: status %d and %q, want %v", flag, p.ExitCode(), p.Logged(""), want)
		}
	}
}
