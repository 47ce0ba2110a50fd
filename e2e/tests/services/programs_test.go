package services_test

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestExitStatusTellsBadSettingsFromFailures(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	b.Etcd.Stop()
	for _, tc := range []struct {
		flags  []string
		status int
		want   string
	}{
		{[]string{"--listen-addr=0.0.0.0:3379"}, 2, "set --advertise-listen-addr"},
		{[]string{"--log-level=loud"}, 2, "--log-level"},
		{[]string{"--dial-timeout=200ms"}, 1, "connect to etcd at " + b.Etcd.Endpoints()[0]},
	} {
		p := b.Start("tso", "tso", b.InstanceFlags("a", tc.flags...)...)
		p.AwaitExit()
		if lines := p.Lines(); p.ExitCode() != tc.status || len(lines) != 1 || !strings.Contains(lines[0], tc.want) {
			t.Errorf("%s: status %d and %q, want %d and one line with %q", tc.flags, p.ExitCode(), lines, tc.status, tc.want)
		}
	}
}

func TestInterruptedDemoLeavesNothingBehind(t *testing.T) {
	b := newTestbed(t)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	demo := b.Start("demo", "tenure-demo", "--log-level=debug")
	demo.AwaitLog("ok   kill -9   ") // The demo's next step freezes a process.
	b.Must(syscall.Kill(demo.PID(), syscall.SIGINT))
	demo.AwaitExit()

	if left, _ := os.ReadDir(scratch); len(left) > 0 || demo.ExitCode() != 130 {
		t.Errorf("the demo exited with status %d, leaving %v", demo.ExitCode(), left)
	}
	children := regexp.MustCompile(`pid=(\d+)`).FindAllStringSubmatch(strings.Join(demo.Lines(), "\n"), -1)
	if len(children) < 3 {
		t.Fatalf("the demo logged only %d child processes", len(children))
	}
	for _, child := range children {
		if pid, _ := strconv.Atoi(child[1]); !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			t.Errorf("process %d is still there", pid)
		}
	}
}
