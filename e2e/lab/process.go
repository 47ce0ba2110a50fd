package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Process is a running program, with what it has logged.
type Process struct {
	Name string

	cmd    *exec.Cmd
	exited chan struct{}

	stdout, stderr transcript
}

// Run starts a program. The process ends with the lab.
func (l *Lab) Run(name, program string, args ...string) (*Process, error) {
	path, err := l.programs.Path(program)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...) //nolint:gosec,noctx // Our own program, which Lab.Close ends.
	// The user's etcdctl settings are for another etcd.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCDCTL_") })
	cmd.SysProcAttr = childAttributes()
	p := &Process{Name: name, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = time.Second // in case it leaves a child with the pipes
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	slog.Debug("started", "name", name, "pid", cmd.Process.Pid, "command", cmd.String())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ExitCode reports it.
	}()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.processes = append(l.processes, p)
	return p, nil
}

// A transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Output returns the standard output so far.
func (p *Process) Output() string { return p.stdout.String() }

// Lines returns the complete lines of standard error so far.
func (p *Process) Lines() []string {
	lines := strings.Split(p.stderr.String(), "\n")
	return lines[:len(lines)-1]
}

// Logged returns the last line that contains text, or "".
func (p *Process) Logged(text string) string {
	for _, line := range slices.Backward(p.Lines()) {
		if strings.Contains(line, text) {
			return line
		}
	}
	return ""
}

// AwaitLog waits for a line that contains text. It fails if the process exits.
func (p *Process) AwaitLog(ctx context.Context, text string) (string, error) {
	err := Until(ctx, fmt.Sprintf("%s logs %q", p.Name, text), func() bool { return p.Exited() || p.Logged(text) != "" })
	if line := p.Logged(text); line != "" || err != nil {
		return line, err
	}
	return "", fmt.Errorf("%s exited with status %d before logging %q: %s", p.Name, p.ExitCode(), text, p.Logged(""))
}

// AwaitValue waits for a line with key=value, and returns the value.
func (p *Process) AwaitValue(ctx context.Context, key string) (string, error) {
	line, err := p.AwaitLog(ctx, " "+key+"=")
	_, value, _ := strings.Cut(line, " "+key+"=")
	value, _, _ = strings.Cut(value, " ")
	return value, err
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// AwaitExit waits for the process to end.
func (p *Process) AwaitExit(ctx context.Context) error { return Until(ctx, p.Name+" exits", p.Exited) }

// ExitCode is valid once the process has ended. It is -1 after a fatal signal.
func (p *Process) ExitCode() int { return p.cmd.ProcessState.ExitCode() }

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// Terminate sends SIGTERM and waits for the process to end with status 0.
func (p *Process) Terminate(ctx context.Context) error {
	if err := errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), p.AwaitExit(ctx)); err != nil {
		return err
	}
	if code := p.ExitCode(); code != 0 {
		return fmt.Errorf("%s exited with status %d after SIGTERM: %s", p.Name, code, p.Logged(""))
	}
	return nil
}

// Freeze stops the process, as a long pause of its machine would.
func (p *Process) Freeze() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume undoes Freeze.
func (p *Process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }
