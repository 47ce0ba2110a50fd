package job

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// supervisorName is the supervisor's argument 0. It does not contain "tenure", and the command is not
// among its arguments, so that a pkill of either leaves the supervisor to clean up.
const supervisorName = "run-supervisor"

// sweepInterval is how often a job that must go is searched for processes.
const sweepInterval = 10 * time.Millisecond

// SuperviseIfAsked returns at once, unless [Start] has started this process as a supervisor. Then it
// never returns.
func SuperviseIfAsked() {
	if len(os.Args) != 3 || os.Args[0] != supervisorName {
		return
	}
	// Catch signals rather than ignore them, because the command would inherit that.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGTSTP, syscall.SIGPIPE} {
		if !signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	runtime.LockOSThread() // Linux kills the command when the thread that started it ends.
	fd, _ := strconv.Atoi(os.Args[1])
	group, _ := strconv.Atoi(os.Args[2])
	syscall.CloseOnExec(fd)
	socket := os.NewFile(uintptr(fd), "caller")
	reports := gob.NewEncoder(socket)
	send := func(r report) { _ = reports.Encode(r) } // The caller may be dead.
	send(report{Result: new(supervise(readOrders(socket), send, group))})
	syscall.Exit(0)
}

// readOrders ends with an order to stop, when the caller has died.
func readOrders(socket *os.File) <-chan order {
	orders := make(chan order)
	go func() {
		for decoder := gob.NewDecoder(socket); ; {
			var o order
			if decoder.Decode(&o) != nil {
				orders <- order{Stop: true}
				return
			}
			orders <- o
		}
	}()
	return orders
}

// A supervision is the state of one job in its supervisor.
type supervision struct {
	command        *os.Process
	group          int // the command's process group if that is its own, or 0
	grace          time.Duration
	termAt, killAt time.Duration
	toldToStop     bool
	stoppedAt      time.Duration // when SIGTERM was sent, or 0
}

func supervise(orders <-chan order, send func(report), group int) Result {
	first := <-orders
	s := &supervision{termAt: first.TermAt, killAt: first.KillAt}
	if first.Spec == nil || s.isDue(orders, time.Second) {
		return Result{Stopped: true, Failure: "the command was stopped before it had started"}
	}
	command := exec.Command(first.Spec.Command[0], first.Spec.Command[1:]...) //nolint:gosec,noctx // The user's own command.
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Env, command.SysProcAttr = append(os.Environ(), first.Spec.Env...), commandAttributes(group)
	err := adoptOrphans()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return Result{Failure: err.Error()}
	}
	signal.Ignore(syscall.SIGTTOU) // A write to the terminal must not stop this process.
	s.command, s.grace = command.Process, first.Spec.Grace
	if group == 0 {
		s.group = command.Process.Pid
		send(report{Group: s.group})
	}
	exited, noChildren := reap(command.Process.Pid)
	status, ended := s.await(orders, exited, noChildren)
	s.killAll(noChildren)
	if !ended {
		status = <-exited
	}
	return Result{Status: status, Stopped: s.stoppedAt != 0}
}

// reap waits for all children, adopted ones included. It delivers the command's status, and closes
// noChildren when none is left. After that there can never be another.
func reap(command int) (exited <-chan int, noChildren <-chan struct{}) {
	statuses, none := make(chan int, 1), make(chan struct{})
	go func() {
		defer close(none)
		for {
			var status syscall.WaitStatus
			switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case pid == command && status.Signaled():
				statuses <- 128 + int(status.Signal())
				command = 0
			case pid == command:
				statuses <- status.ExitStatus()
				command = 0
			}
		}
	}()
	return statuses, none
}

// await follows orders until it is time to kill whatever is left. That is when the command ends by itself.
// After SIGTERM, its descendants too have until the end of the grace.
func (s *supervision) await(orders <-chan order, exited <-chan int, noChildren <-chan struct{}) (status int, ended bool) {
	for {
		if s.stoppedAt == 0 && !ended && s.isDue(orders, sweepInterval) {
			s.stop()
		}
		now, wakeAt := monotonic(), s.termAt
		if s.stoppedAt != 0 {
			wakeAt = min(s.killAt, s.stoppedAt+s.grace)
		}
		if (s.stoppedAt != 0 && now >= wakeAt) || (ended && (s.stoppedAt == 0 || s.isGone(noChildren))) {
			return status, ended
		}
		if ended {
			wakeAt = min(wakeAt, now+sweepInterval)
		}
		select {
		case status = <-exited:
			ended = true
		case o := <-orders:
			s.obey(o)
		case <-time.After(wakeAt - now):
		}
	}
}

// isDue reports whether it is time for SIGTERM. It first waits a little for orders that have queued up,
// because it may be this process that is late.
func (s *supervision) isDue(orders <-chan order, patience time.Duration) bool {
	for !s.toldToStop && monotonic() >= s.termAt {
		select {
		case o := <-orders:
			s.obey(o)
		case <-time.After(patience):
			return true
		}
	}
	return s.toldToStop
}

func (s *supervision) obey(o order) {
	switch {
	case o.Stop:
		s.toldToStop = true
	case o.Signal == 0:
		s.termAt, s.killAt = o.TermAt, o.KillAt
	case s.command != nil:
		_ = s.command.Signal(o.Signal) // It may have ended.
	}
}

func (s *supervision) processes() search { return descendants(os.Getpid(), s.group, nil) }

func (s *supervision) stop() {
	s.stoppedAt = monotonic()
	for _, p := range s.processes().found {
		// SIGCONT lets a process that is suspended, as by Ctrl-Z, act on the SIGTERM.
		_, _ = p.signal(syscall.SIGTERM), p.signal(syscall.SIGCONT)
	}
}

// isGone does not trust a search alone, which can miss a process that forks and exits meanwhile.
func (s *supervision) isGone(noChildren <-chan struct{}) bool {
	select {
	case <-noChildren:
		return adoptsOrphans || len(s.processes().found) == 0
	default:
		return false
	}
}

// killAll returns only when no process is left, so that the caller does not give its term up before that.
func (s *supervision) killAll(noChildren <-chan struct{}) {
	if s.group != 0 && !s.isGone(noChildren) {
		_ = syscall.Kill(-s.group, syscall.SIGKILL) // It may be empty.
	}
	for warned, began := false, time.Now(); !s.isGone(noChildren); {
		if denied := s.processes().kill(); denied != 0 && !warned {
			warned = true
			// Write in a goroutine: the command shares standard error, and a full pipe would block here.
			go fmt.Fprintf(os.Stderr, "tenure: waiting for process %d, which runs as another user and cannot be killed\n", denied)
		}
		pause := min(time.Since(began)/100, time.Second)
		select {
		case <-noChildren:
		case <-time.After(pause):
		}
	}
}
