package candidate

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/tenure/tenure/libs/candidate/internal/series"
)

// Work is what the holder does. It must return soon after ctx ends.
type Work func(ctx context.Context, term *Term) error

// ErrNotStopped means that the work is still running, [Config.StopTimeout] after it was told to stop.
// The process should exit.
var ErrNotStopped = errors.New("the work did not stop in time, so the Lease is left to expire")

// runWork runs one term's work on a goroutine of its own, so that it can give up on work that does not
// stop. If the work panics or calls runtime.Goexit, so does runWork. abandoned means that the work is
// still running.
func (c *Candidate) runWork(t *activeTerm, work Work) (abandoned bool, err error) {
	series.Leading.Add(t.ctx, 1)
	defer series.Leading.Add(t.ctx, -1)
	defer t.stopWork(nil)

	// The work's goroutine sends a function that ends as the work did: it returns, panics or exits.
	ended := make(chan func() error, 1)
	go func() {
		repeat := func() error { runtime.Goexit(); return nil }
		defer func() {
			if value := recover(); value != nil {
				c.log.ErrorContext(t.ctx, "the work panicked", "stack", string(debug.Stack()))
				repeat = func() error { panic(value) }
			}
			ended <- repeat
		}()
		err := work(t.workCtx, t.Term)
		repeat = func() error { return err }
	}()

	var overdue <-chan time.Time
	for told := t.workCtx.Done(); ; told = nil {
		select {
		case repeat := <-ended:
			return false, repeat()
		case <-told:
			if c.cfg.StopTimeout > 0 {
				overdue = time.After(c.cfg.StopTimeout)
			}
		case <-overdue:
			return true, fmt.Errorf("candidate %s: %w (it had %v)", c.cfg.Name, ErrNotStopped, c.cfg.StopTimeout)
		}
	}
}
