package cli

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A signalRelay catches the signals that "tenure run" passes on to its commands.
type signalRelay struct {
	mu       sync.Mutex
	commands map[chan syscall.Signal]bool
}

// relaySignals calls hangUp for a SIGHUP that comes while no command runs. It drops the other signals then.
func relaySignals(hangUp func()) *signalRelay {
	r, caught := &signalRelay{commands: map[chan syscall.Signal]bool{}}, make(chan os.Signal, 8)
	signal.Notify(caught, append(hangUpSignal(), syscall.SIGUSR1, syscall.SIGUSR2)...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A closed log must not end the term.
	go func() {
		for s := range caught {
			if !r.pass(s.(syscall.Signal)) && s == syscall.SIGHUP {
				hangUp()
			}
		}
	}()
	return r
}

// pass reports whether any command runs.
func (r *signalRelay) pass(s syscall.Signal) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for command := range r.commands {
		select {
		case command <- s:
		default: // The kernel too merges signals that come faster than they are handled.
		}
	}
	return len(r.commands) > 0
}

// subscribe returns the signals for one command, until cancel is called.
func (r *signalRelay) subscribe() (signals <-chan syscall.Signal, cancel func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	command := make(chan syscall.Signal, 8)
	r.commands[command] = true
	return command, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.commands, command)
	}
}
