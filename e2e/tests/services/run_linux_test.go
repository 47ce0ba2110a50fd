package services_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tenure/tenure/e2e/harness"
)

func TestRunLeavesNoDescendantInTheNextTerm(t *testing.T) {
	for name, fault := range map[string]func(wrapper *harness.Process, supervisor int) error{
		"killed":            func(p *harness.Process, _ int) error { return syscall.Kill(-p.PID(), syscall.SIGKILL) },
		"frozen":            func(p *harness.Process, _ int) error { return syscall.Kill(-p.PID(), syscall.SIGSTOP) },
		"terminated":        func(p *harness.Process, _ int) error { return p.Signal(syscall.SIGTERM) },
		"supervisor killed": func(_ *harness.Process, pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newJobShell(t)
			// The descendant is an orphan, has a session of its own, and ignores SIGTERM.
			first := s.job(`(setsid sh -c "trap '' TERM; echo \$\$ $PPID started; exec sleep 120" &); sleep 120`, "--term=8s", "--grace=5s")
			s.awaitOutput(first, "started")
			var descendant, supervisor int
			_, err := fmt.Sscan(first.Output(), &descendant, &supervisor)
			s.Must(err)
			second := s.job(fmt.Sprintf("test ! -e /proc/%d", descendant)).AwaitLog("waiting")
			s.Must(fault(first, supervisor))
			s.exits(second, 0, "cause=finished")
		})
	}
}

func TestRunGivesItsCommandTheTerminal(t *testing.T) {
	s := newJobShell(t)
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	s.Must(err)
	defer keyboard.Close()
	s.Must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	s.Must(err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|syscall.O_NOCTTY, 0)
	s.Must(err)
	defer terminal.Close()

	args := slices.Concat([]string{"run", "job"}, s.flags, []string{"--", "sh", "-c", `read line; echo "read $line"`})
	cmd := exec.CommandContext(s.Ctx, filepath.Join(string(programs), "tenure"), args...) //nolint:gosec // Our own program.
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	_, err = keyboard.WriteString("typed\n")
	s.Must(err)
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "read typed") {
		t.Errorf("it ended with %v, and printed:\n%s", err, output)
	}
}
