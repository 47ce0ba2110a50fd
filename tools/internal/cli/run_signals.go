package cli

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// A signalRelay catches the signals that "tenure run" passes on to its command.
type signalRelay struct {
	caught    chan os.Signal
	toCommand chan syscall.Signal
	running   atomic.Bool
}

// relaySignals calls hangUp for a SIGHUP that comes while no command runs. It drops the other signals then.
func relaySignals(hangUp func()) *signalRelay {
	r := &signalRelay{caught: make(chan os.Signal, 8), toCommand: make(chan syscall.Signal, 8)}
	signal.Notify(r.caught, append(hangUpSignal(), syscall.SIGUSR1, syscall.SIGUSR2)...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A closed log must not end the term.
	go func() {
		for s := range r.caught {
			if r.running.Load() {
				select {
				case r.toCommand <- s.(syscall.Signal):
				default: // The kernel too merges signals that come faster than they are handled.
				}
			} else if s == syscall.SIGHUP {
				hangUp()
			}
		}
	}()
	return r
}

// take returns the signals for a command that has started, until giveBack is called.
func (r *signalRelay) take() <-chan syscall.Signal {
	for len(r.toCommand) > 0 {
		<-r.toCommand // It was for an earlier command.
	}
	r.running.Store(true)
	return r.toCommand
}

func (r *signalRelay) giveBack() { r.running.Store(false) }
