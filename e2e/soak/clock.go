package soak

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/tso"
)

var clockSteps = map[os.Signal]time.Duration{syscall.SIGUSR1: 20 * time.Second, syscall.SIGUSR2: -30 * time.Second}

// RunTSO runs the timestamp service with a wall clock that jumps forward on SIGUSR1 and back on
// SIGUSR2.
func RunTSO(s *harness.Scope, cfg host.Config) {
	var offset atomic.Int64
	steps := make(chan os.Signal, 8)
	signal.Notify(steps, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for step := range steps {
			offset.Add(int64(clockSteps[step]))
		}
	}()
	s.Must(host.Run(s.Ctx, tso.SpecWithClock(func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }), cfg))
}
