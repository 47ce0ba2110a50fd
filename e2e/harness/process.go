package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/sys/unix"

	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/libs/telemetry"
)

// A Process is a program that a testbed has started, with its output.
type Process struct {
	Name string

	scope  *Scope
	os     *os.Process
	span   trace.Span // lasts as long as the process, if the testbed traces
	exited chan struct{}
	status int

	stdout, stderr syncBuffer
}

// Start starts a program under a name, which labels its logs and spans.
func (b *Testbed) Start(name, program string, args ...string) *Process {
	p := &Process{Name: name, scope: b.Scope, span: noop.Span{}, exited: make(chan struct{})}
	command := Command{Name: name, Program: program, Args: args, Stdout: &p.stdout, Stderr: &p.stderr}
	if b.collectorURL != "" {
		p.span, command.TraceEnv = b.startSpan(name, program)
	}
	var wait func() int
	p.os, wait = b.Env.Launch(b, command)
	go func() {
		defer close(p.exited)
		p.status = wait()
		p.span.End()
	}()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.processes = append(b.processes, p)
	return p
}

// ReservePort returns a host:port address that stays free while its server is stopped.
func (b *Testbed) ReservePort() string { return b.Env.Reserve(b, "port", 1)[0] }

// Trace gives each process that starts from now on a span named "process", as a child of the span
// in b.Ctx. The process puts its own spans under that one, and sends them to a collector.
func (b *Testbed) Trace(collectorURL string) { b.collectorURL = collectorURL }

func (b *Testbed) startSpan(name, program string) (_ trace.Span, env []string) {
	ctx, span := otel.Tracer("github.com/tenure/tenure/e2e/harness").Start(b.Ctx, "process",
		trace.WithAttributes(attribute.String("name", name), attribute.String("program", program)))
	// Export often: a process that is killed loses the spans that it has not sent.
	return span, append(telemetry.Environ(ctx), traces.EndpointVariable+"="+b.collectorURL, "OTEL_BSP_SCHEDULE_DELAY=50")
}

// StopTraced stops the traced processes with SIGTERM, so that they end and send their spans.
func (b *Testbed) StopTraced() {
	var stopping []*Process
	for _, p := range b.started() {
		if p.span.IsRecording() && p.Signal(syscall.SIGTERM) == nil {
			stopping = append(stopping, p)
		}
	}
	for _, p := range stopping {
		p.AwaitExit()
	}
}

// SpanID returns the id of the process's own span.
func (p *Process) SpanID() string { return p.span.SpanContext().SpanID().String() }

// A syncBuffer can be read while it is being written.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Output returns the standard output so far.
func (p *Process) Output() string { return p.stdout.String() }

// Lines returns the complete lines of standard error so far.
func (p *Process) Lines() []string {
	lines := strings.Split(p.stderr.String(), "\n")
	return lines[:len(lines)-1]
}

// Logged returns the last line of standard error that contains text, or "" if there is none.
func (p *Process) Logged(text string) string {
	for _, line := range slices.Backward(p.Lines()) {
		if strings.Contains(line, text) {
			return line
		}
	}
	return ""
}

// AwaitLogOrExit waits until the process logs text or exits, and reports whether it logged text.
func (p *Process) AwaitLogOrExit(text string) bool {
	p.scope.Must(Poll(p.scope.Ctx, Often, fmt.Sprintf("%s logs %q", p.Name, text), func() bool {
		return p.Exited() || p.Logged(text) != ""
	}))
	return p.Logged(text) != ""
}

// AwaitLog waits until the process logs text, and returns the process. It fails if the process
// exits first.
func (p *Process) AwaitLog(text string) *Process {
	if !p.AwaitLogOrExit(text) {
		p.scope.Must(fmt.Errorf("%s exited with status %d before logging %q: %s", p.Name, p.ExitCode(), text, p.Logged("")))
	}
	return p
}

// awaitValue waits for a log line with key=value, and returns the value.
func (p *Process) awaitValue(key string) string {
	key = " " + key + "="
	_, value, _ := strings.Cut(p.AwaitLog(key).Logged(key), key)
	value, _, _ = strings.Cut(value, " ")
	return value
}

// PID returns the process id, or 0 for a pod that ended before its process was found.
func (p *Process) PID() int { return p.os.Pid }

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
func (p *Process) AwaitExit() { p.scope.Must(Poll(p.scope.Ctx, Often, p.Name+" exits", p.Exited)) }

// ExitCode is valid once the process has ended. It is not 0 after a fatal signal.
func (p *Process) ExitCode() int { return p.status }

// Signal sends a signal, and does not wait for its effect.
func (p *Process) Signal(s syscall.Signal) error {
	p.span.AddEvent("signal", trace.WithAttributes(attribute.String("signal", unix.SignalName(s))))
	return p.os.Signal(s)
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL) // It may have ended already.
	<-p.exited
}

// Terminate sends SIGTERM and waits for the process to end with status 0.
func (p *Process) Terminate() {
	p.scope.Must(p.Signal(syscall.SIGTERM))
	p.AwaitExit()
	p.scope.Require(p.ExitCode() == 0, "%s exited with status %d after SIGTERM: %s", p.Name, p.ExitCode(), p.Logged(""))
}

// Freeze stops the process with SIGSTOP, as a long pause of its machine would.
func (p *Process) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Resume undoes Freeze.
func (p *Process) Resume() error { return p.Signal(syscall.SIGCONT) }
