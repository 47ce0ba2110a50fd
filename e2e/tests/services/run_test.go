package services_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// newJobShell returns a shell in which the name "job" has been used before, so that its first run starts at once.
func newJobShell(t *testing.T) shell {
	s := newShell(t, claimtest.Config{})
	_, err := s.Client.Put(s.Ctx, harness.Key("run/job", "primary"), `{"v":1,"state":"released","term_ms":100}`)
	s.Must(err)
	return s
}

// job runs a script under the name "job".
func (s shell) job(script string, flags ...string) *harness.Process {
	return s.tenure(slices.Concat([]string{"run", "job"}, flags, []string{"--", "sh", "-c", script})...)
}

// daemon is a script that runs for two minutes at most, and exits with 0 on SIGTERM.
const daemon = `trap 'exit 0' TERM; for s in HUP USR1 USR2; do trap "echo got $s" $s; done; echo started $TENURE_TOKEN; sleep 120 & while ! wait; do :; done`

func (s shell) awaitStarts(p *harness.Process, n int) (token string) {
	s.Until(fmt.Sprintf("%s has started its command %d times", p.Name, n), func() bool { return strings.Count(p.Output(), "started") == n })
	words := strings.Fields(p.Output())
	return words[len(words)-1]
}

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

func TestRunPassesSignalsOn(t *testing.T) {
	s := newJobShell(t)
	p := s.job(daemon)
	s.awaitStarts(p, 1)
	for name, signal := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2} {
		s.Must(p.Signal(signal))
		s.awaitOutput(p, "got "+name)
	}
	p.Terminate()
	p.AwaitLog("cause=shutdown")
}

func TestRunFailsWhenItsTermIsRevokedAndTheHistorySaysSo(t *testing.T) {
	s := newJobShell(t)
	s.exits(s.job("true"), 0, "cause=finished")
	s.exits(s.job("false"), 1, "cause=failed")
	p := s.job(daemon, "--holder=a")
	token := s.awaitStarts(p, 1)
	during := time.Now()
	s.exits(s.tenure("revoke", "job", "--token=1"), 3, "a does, with token "+token)
	s.exits(s.tenure("revoke", "job", "--token="+token), 0, "revoked")
	s.exits(p, 75, "cause=revoked")
	type period struct{ State, Holder, Ended string }
	if got := result[[]period](s, "history", "job", "--at="+during.Format(time.RFC3339Nano)); !slices.Equal(got, []period{{"held", "a", "revoked"}}) {
		t.Errorf("the history is %+v", got)
	}
	if got := result[[]period](s, "history", "job", "--at=1h"); !slices.Equal(got, []period{{State: "unknown"}}) {
		t.Errorf("the history of an hour ago is %+v", got)
	}
}

func TestRunSurvivesAnElectionOfEtcdByDefault(t *testing.T) {
	s := newJobShell(t)
	link := s.Link()
	s.useEndpoints(link.Endpoint())
	p := s.job(daemon)
	s.awaitStarts(p, 1)
	// The worst time for a stall is when a pulse is due.
	pulse := link.Hold(claimtest.Writes(harness.Key("run/job", "primary")))
	s.Must(pulse.Wait(s.Ctx))
	link.Cut()
	harness.Sleep(s.Ctx, 2*time.Second)
	link.Heal()
	for events, n := s.Client.Watch(s.Ctx, harness.Key("run/job", "primary")), 0; n < 2; n++ {
		<-events
	}
	p.Terminate()
}

func TestRunGivesUpForALiveHolderButWaitsOutADeadOne(t *testing.T) {
	s := newJobShell(t)
	holder := s.job(daemon, "--holder=a", "--term=6s")
	s.awaitStarts(holder, 1)
	s.exits(s.job("echo ran", "--wait=0"), 3, "held_by=a")
	s.exits(s.job("echo ran", "--wait=1s", "--conflict-exit-code=0"), 0, "held_by=a")

	holder.Kill()
	type status struct {
		Services []struct {
			Dead bool `json:"primary_dead"`
		}
	}
	if got := result[status](s, "status"); len(got.Services) != 1 || !got.Services[0].Dead {
		t.Errorf("the status is %+v", got)
	}
	s.exits(s.job("true", "--wait=0"), 0, "cause=finished")
}

func TestRunOncePerCountsOnlySuccesses(t *testing.T) {
	s := newJobShell(t)
	s.exits(s.job("false", "--once-per=1h"), 1, "")
	var together []*harness.Process
	for range 3 {
		together = append(together, s.job("echo ran; sleep 1", "--once-per=1h"))
	}
	output := ""
	for _, p := range together {
		output += s.exits(p, 0, "").Output()
	}
	if output != "ran\n" {
		t.Errorf("three invocations printed %q", output)
	}
	s.awaitOutput(s.job("echo ran", "--once-per=1ms"), "ran")
}

func TestRunRestartsAfterATransferAndARevocation(t *testing.T) {
	s := newJobShell(t)
	a := s.job(daemon, "--restart", "--holder=a", "--term=6s")
	s.awaitStarts(a, 1)
	s.exits(s.tenure("transfer", "job"), 1, "nobody waits")
	b := s.job(daemon, "--restart", "--holder=b", "--term=6s").AwaitLog("held_by=a")
	s.Must(b.Signal(syscall.SIGHUP))
	s.Until("b is listed as a waiter", func() bool {
		held := result[[]struct{ Waiters []string }](s, "holders")
		return len(held) == 1 && slices.Equal(held[0].Waiters, []string{"b"})
	})
	s.exits(s.tenure("transfer", "job", "--to=b", "--timeout=1m"), 0, "")
	a.AwaitLog("cause=handover")
	s.exits(s.tenure("revoke", "job", "--token="+s.awaitStarts(b, 1)), 0, "")
	s.awaitStarts(a, 2)
	b.AwaitLog("cause=revoked").Terminate()
}

// The guide's lines are run as cron and systemd would run them: by a shell with an empty environment,
// and as a list of words.
func TestGuidesCrontabLineAndUnitRunTheirCommands(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	guide, err := os.ReadFile(filepath.Join(harness.Checkout(s.Scope), "docs/guides/run.md"))
	s.Must(err)
	here := strings.NewReplacer("/usr/local/bin/tenure", filepath.Join(string(programs), "tenure"), "/usr/local/bin/", "/bin/echo ", "etcd-1:2379,etcd-2:2379,etcd-3:2379", s.Endpoints[0])
	line := func(prefix string) string {
		_, rest, found := strings.Cut(string(guide), "\n"+prefix)
		s.Require(found, "the guide has no line that begins with %q", prefix)
		rest, _, _ = strings.Cut(rest, "\n")
		return here.Replace(rest)
	}
	cron := s.Start("cron", "/usr/bin/env", "-i", "ETCDCTL_ENDPOINTS="+line("ETCDCTL_ENDPOINTS="), "/bin/sh", "-c", line("12 3 * * * "))
	unit := s.Start("systemd", "/usr/bin/env", append([]string{"-i", line("Environment=")}, strings.Fields(line("ExecStart="))...)...)
	if s.exits(cron, 0, ""); cron.Output() != "backup /srv\n" || len(cron.Lines()) > 0 {
		t.Errorf("cron would mail %q and %q", cron.Output(), cron.Lines())
	}
	s.awaitOutput(s.exits(unit, 0, ""), "mailer")
}

func TestRunSpreadsShardsAndFollowsAReshard(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	const script = `trap 'exit 0' TERM; echo started $TENURE_SHARD; sleep 120 & wait`
	a := s.job(script, "--shards=2", "--holder=a", "--term=6s")
	s.awaitStarts(a, 2)
	b := s.job(script, "--shards=2", "--holder=b", "--term=6s")
	if moved := s.awaitStarts(b, 1); moved != "1" {
		t.Errorf("b got the shard %q", moved)
	}
	type period struct{ State, Holder, Ended string }
	if got := result[[]period](s, "history", "job/1"); !slices.Contains(got, period{"held", "a", "moved"}) {
		t.Errorf("the history is %+v", got)
	}
	s.exits(s.job(script, "--shards=3"), 3, "tenure reshard")
	s.exits(s.tenure("reshard", "job", "--from=2", "--to=3"), 0, "")
	s.awaitOutput(a, "started 2")
	a.Terminate()
	s.awaitStarts(b, 3)
	if held := result[[]struct{ Holder string }](s, "holders", harness.Key("run/job", "fleet/shards/")); len(held) != 3 {
		t.Errorf("the holders are %+v", held)
	}
}
