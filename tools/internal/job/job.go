// Package job runs a command that must be gone by a deadline, together with all its descendants.
//
// The caller could be killed or frozen, so a second process keeps the deadline: the supervisor. It is
// this same program, in a process group of its own, and it is the command's parent. The caller keeps
// moving the deadline. If that stops, or the caller dies, the supervisor ends the job. If the supervisor
// dies instead, the caller does.
//
// On Linux both adopt the job's orphans, so no descendant can leave their sight. macOS cannot do that:
// there, a process is lost once it has both left the command's process group and outlived its parent.
package job

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Spec describes a job. It has this process's standard input, output and error.
type Spec struct {
	Command []string
	// Env is added to this process's environment.
	Env []string
	// Grace is the longest time between SIGTERM and SIGKILL.
	Grace time.Duration
}

// A Deadline says when the job's processes get SIGTERM, and when SIGKILL.
type Deadline struct{ Term, Kill time.Time }

// A Result says how a job ended. By then none of its processes is left.
type Result struct {
	// Status is the command's, as a shell reports it: 128 plus the signal, if one ended it.
	Status int
	// Stopped means that the command was stopped, by [Job.Stop] or at its deadline.
	Stopped bool
	// Failure says why the command could not be started, or why its status is unknown.
	Failure string
}

// A report is a message from the supervisor. The last has the Result.
type report struct {
	Group  int // the command's process group, if that is its own
	Result *Result
}

// An order is a message to the supervisor. The first has the Spec.
type order struct {
	Spec *Spec
	// TermAt and KillAt, unless they are zero, are on the clock of [monotonic].
	TermAt, KillAt time.Duration
	Stop           bool
	Signal         syscall.Signal
}

// monotonic reads a clock that all processes of a machine share, and that nobody can set.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // That clock always exists.
	return time.Duration(now.Nano())
}

func (d Deadline) order() order {
	// Read this clock first: a pause before the other is read must not make the deadline later.
	now := monotonic()
	return order{TermAt: now + time.Until(d.Term), KillAt: now + time.Until(d.Kill)}
}

// A Job is a running command. Only one goroutine at a time may use it.
type Job struct {
	supervisor *os.Process
	orders     *gob.Encoder
	done       chan Result
	// backstop kills a supervisor that has not kept the deadline, as when it is frozen itself.
	backstop *time.Timer
}

// backstopAfter returns the time from now until a little after the deadline's SIGKILL.
func (d Deadline) backstopAfter() time.Duration { return time.Until(d.Kill) + d.Kill.Sub(d.Term)/6 }

// Start starts a job. The program's main function must call [SuperviseIfAsked].
func Start(spec Spec, deadline Deadline) (*Job, error) {
	supervisor, socket, err := startSupervisor()
	if err != nil {
		return nil, fmt.Errorf("start the command's supervisor: %w", err)
	}
	j := &Job{supervisor: supervisor.Process, orders: gob.NewEncoder(socket), done: make(chan Result, 1)}
	j.backstop = time.AfterFunc(deadline.backstopAfter(), func() { _ = supervisor.Process.Kill() })
	go func() {
		defer socket.Close()
		var last report
		for reports := gob.NewDecoder(socket); last.Result == nil; {
			if reports.Decode(&last) != nil {
				break
			}
		}
		_ = supervisor.Wait()
		forget(supervisor.Process.Pid)
		if j.backstop.Stop(); last.Result == nil {
			killOrphans(last.Group)
			last.Result = &Result{Failure: fmt.Sprintf("the command was killed, because its supervisor ended (%v)", supervisor.ProcessState)}
		}
		j.done <- *last.Result
	}()
	first := deadline.order()
	first.Spec = &spec
	j.send(first)
	return j, nil
}

// children has the processes that are no orphans of a job: the supervisors, and any that this process had
// before, as after "other & exec tenure run". Its lock also keeps a supervisor from inheriting another's socket.
var children struct {
	sync.Mutex
	known []process
}

var prepare = sync.OnceValue(func() error {
	children.known = descendants(os.Getpid(), 0, nil).found
	return adoptOrphans()
})

// startSupervisor lets the supervisor inherit its end of the socket under whichever number that has.
// ExtraFiles would replace descriptor 3, which the user may have opened for the command.
func startSupervisor() (*exec.Cmd, *os.File, error) {
	children.Lock()
	defer children.Unlock()
	self, err := executable()
	if err := errors.Join(err, prepare()); err != nil {
		return nil, nil, err
	}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	defer syscall.Close(ends[1])
	syscall.CloseOnExec(ends[0])
	socket := os.NewFile(uintptr(ends[0]), "supervisor")
	supervisor := &exec.Cmd{
		Path: self, Args: []string{supervisorName, strconv.Itoa(ends[1]), strconv.Itoa(groupToJoin())},
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := supervisor.Start(); err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	if p, ok := readProcess(supervisor.Process.Pid); ok {
		children.known = append(children.known, p)
	}
	return supervisor, socket, nil
}

func forget(pid int) {
	children.Lock()
	defer children.Unlock()
	children.known = slices.DeleteFunc(children.known, func(p process) bool { return p.pid == pid })
}

// OnTerminal reports whether this process has a controlling terminal. A command then shares its process
// group, so that it can read input and gets Ctrl-C and Ctrl-Z, as if the shell had started it.
func OnTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
}

// groupToJoin returns the command's process group, or 0 for a new one.
func groupToJoin() int {
	if OnTerminal() {
		return syscall.Getpgrp()
	}
	return 0
}

// killOrphans kills what a dead supervisor has left to this process. It gives up after a second, because
// it may not be allowed to kill them all.
func killOrphans(group int) {
	children.Lock()
	defer children.Unlock()
	if group != 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // It may be empty.
	}
	for end := time.Now().Add(time.Second); time.Now().Before(end); time.Sleep(sweepInterval) {
		orphans := descendants(os.Getpid(), group, children.known)
		if len(orphans.found) == 0 {
			return
		}
		orphans.kill()
		for _, p := range orphans.found {
			_, _ = syscall.Wait4(p.pid, nil, syscall.WNOHANG, nil)
		}
	}
}

// send ignores a failure: the supervisor has then ended, and Done reports how.
func (j *Job) send(o order) {
	_ = j.supervisor.Signal(syscall.SIGCONT) // in case someone has stopped it
	_ = j.orders.Encode(o)
}

// Extend moves the deadline. That does not undo a SIGTERM that has been sent.
func (j *Job) Extend(deadline Deadline) {
	if j.backstop.Stop() {
		j.backstop.Reset(deadline.backstopAfter())
	}
	j.send(deadline.order())
}

// Stop sends SIGTERM to all the job's processes. SIGKILL follows after the grace, or at the deadline.
func (j *Job) Stop() { j.send(order{Stop: true}) }

// Signal sends a signal to the command alone.
func (j *Job) Signal(signal syscall.Signal) { j.send(order{Signal: signal}) }

// Done delivers the result.
func (j *Job) Done() <-chan Result { return j.done }
