package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sys/unix"
)

// A Process is a running program, with what it has logged.
type Process struct {
	Name string

	handle Handle
	span   trace.Span // of its life, if the lab traces
	exited chan struct{}
	status int

	stdout, stderr transcript
}

// Run starts a program. The process ends with the lab.
func (l *Lab) Run(name, program string, args ...string) (_ *Process, err error) {
	p := &Process{Name: name, exited: make(chan struct{})}
	command := Command{Name: name, Program: program, Args: args, Stdout: &p.stdout, Stderr: &p.stderr}
	p.span, command.Env = l.startSpan(name, program)
	if p.handle, err = l.site.Start(command); err != nil {
		p.span.End()
		return nil, err
	}
	go func() {
		defer close(p.exited)
		p.status = p.handle.Wait()
		p.span.End()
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
func (p *Process) PID() int { return p.handle.PID() }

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

// ExitCode is valid once the process has ended. It is not 0 after a fatal signal.
func (p *Process) ExitCode() int { return p.status }

// Signal sends a signal, and waits for nothing.
func (p *Process) Signal(s syscall.Signal) error {
	p.span.AddEvent("signal", trace.WithAttributes(attribute.String("signal", unix.SignalName(s))))
	return p.handle.Signal(s)
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL) // It may have ended already.
	<-p.exited
}

// Terminate sends SIGTERM and waits for the process to end with status 0.
func (p *Process) Terminate(ctx context.Context) error {
	if err := errors.Join(p.Signal(syscall.SIGTERM), p.AwaitExit(ctx)); err != nil {
		return err
	}
	if code := p.ExitCode(); code != 0 {
		return fmt.Errorf("%s exited with status %d after SIGTERM: %s", p.Name, code, p.Logged(""))
	}
	return nil
}

// Freeze stops the process, as a long pause of its machine would.
func (p *Process) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Resume undoes Freeze.
func (p *Process) Resume() error { return p.Signal(syscall.SIGCONT) }
