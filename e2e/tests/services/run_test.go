package services_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestRunPassesTheTokenInAndTheStatusOut(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	const name = "a job/with $text"
	var tokens []int
	for _, status := range []int{0, 42} {
		p := s.exits(s.tenure("run", name, "--term=2s", "--", "sh", "-c", `echo "$TENURE_TOKEN $TENURE_NAME"; exit $0`, strconv.Itoa(status)), status, "")
		text, gotName, _ := strings.Cut(strings.TrimSpace(p.Output()), " ")
		token, err := strconv.Atoi(text)
		if tokens = append(tokens, token); err != nil || gotName != name {
			t.Fatalf("the command printed %q", p.Output())
		}
	}
	if tokens[1] <= tokens[0] {
		t.Errorf("the tokens were %v", tokens)
	}
}

func TestRunPutsItsCommandUnderTheTermsSpan(t *testing.T) {
	spans := traces.Start(t).Named
	s := shell{T: t, Testbed: newTestbed(t)} // Not parallel, because it sets the environment.
	s.useEndpoints(s.Endpoints...)
	parent := s.exits(s.tenure("run", "job", "--term=2s", "--", "sh", "-c", `echo "$TRACEPARENT"`), 0, "").Output()
	if terms := spans("election.term"); len(terms) != 1 || !strings.Contains(parent, terms[0].TraceID+"-"+terms[0].ID) {
		t.Errorf("the command got %q, and the terms are %v", parent, terms)
	}
}

func TestRunStopsTheWholeGroupBeforeASuccessorStarts(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	link := s.Link()
	cutOff := s
	cutOff.useEndpoints(link.Endpoint())
	// The command and its child both ignore SIGTERM. The child keeps writing, for a
	// minute at most.
	log := filepath.Join(t.TempDir(), "log")
	first := cutOff.tenure("run", "job", "--term=4s", "--", "sh", "-c", `
		(trap '' TERM; i=0; while [ $((i+=1)) -lt 1200 ]; do echo first >>"$0"; sleep 0.05; done) &
		trap 'echo got TERM' TERM; echo started; wait; wait`, log)
	s.awaitOutput(first, "started")
	second := s.tenure("run", "job", "--term=4s", "--", "sh", "-c", `echo second >>"$0"`, log)
	second.AwaitLog("campaigning")

	link.Cut()
	s.exits(second, 0, "")
	s.exits(first, 137, "")
	written, err := os.ReadFile(log) //nolint:gosec // The test's own file.
	s.Must(err)
	if !strings.HasSuffix(string(written), "first\nsecond\n") || !strings.Contains(first.Output(), "got TERM") {
		t.Errorf("the first printed %q, and the log ends with %q", first.Output(), written[max(len(written)-30, 0):])
	}
}

func TestRunPassesSIGTERMOn(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	p := s.tenure("run", "job", "--term=2s", "--", "sh", "-c", `trap 'exit 0' TERM; echo started; sleep 60 & wait`)
	s.awaitOutput(p, "started")
	p.Terminate()
}
