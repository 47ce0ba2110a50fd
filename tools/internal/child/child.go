// Package child runs a command in a process group of its own.
package child

import (
	"os"
	"os/exec"
	"syscall"
)

// A Group is a running command together with the processes that it starts.
type Group struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs argv with this process's standard input, output and error.
func Start(argv []string) (*Group, error) {
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:gosec,noctx // The user's own command; Signal ends it.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = attributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &Group{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(g.done)
		_ = cmd.Wait() // Status reports it.
	}()
	return g, nil
}

// Done is closed when the command itself has ended.
func (g *Group) Done() <-chan struct{} { return g.done }

// Signal sends sig to every process that is still in the group.
func (g *Group) Signal(sig syscall.Signal) { _ = syscall.Kill(-g.cmd.Process.Pid, sig) }

// Status waits for the command and returns its status as a shell would: 128 plus
// the signal, if one ended it.
func (g *Group) Status() int {
	<-g.done
	if status, ok := g.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return g.cmd.ProcessState.ExitCode()
}
