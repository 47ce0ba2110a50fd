package harness

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"
)

// A Scope runs a list of steps and stops at the first that fails, as a test does with t.Fatal.
// [NewScope] makes one for a test, and [Run] for any other code.
type Scope struct {
	// Ctx ends when the scope times out, is aborted or closes.
	Ctx context.Context
	// PollInterval is the pause in [Scope.Until]. Raise it if each check is a costly request.
	PollInterval time.Duration

	cancel context.CancelCauseFunc
	test   testing.TB // nil outside a test
	tasks  sync.WaitGroup

	mu       sync.Mutex
	deferred []func()
}

// A failure is what Must panics with outside a test, and what Abort cancels the context with.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func newScope(ctx context.Context) *Scope {
	s := &Scope{PollInterval: Often}
	s.Ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// Run runs steps in a new scope, closes the scope, and returns the error that stopped the steps.
func Run(ctx context.Context, steps func(*Scope)) (err error) {
	s := newScope(ctx)
	defer func() { err = errors.Join(err, s.close()) }()
	return s.run(func() { steps(s) })
}

// run is like Try. But if the scope was aborted, it returns the error given to Abort, because the
// steps saw only a canceled context.
func (s *Scope) run(steps func()) error {
	err := Try(steps)
	if aborted, ok := errors.AsType[failure](context.Cause(s.Ctx)); ok {
		return aborted.error
	}
	return err
}

// Try runs steps and returns the error that stopped them. The failure does not end their scope,
// unless that is a test's scope: a failure there always ends the test.
func Try(steps func()) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case failure:
			err = value.error
		default:
			panic(value)
		}
	}()
	steps()
	return nil
}

// Must stops the steps if err is not nil. Call it only on the goroutine that runs them, or on one
// started by [Scope.Go] or [Scope.Parallel].
func (s *Scope) Must(err error) {
	if err == nil {
		return
	}
	if s.test != nil {
		s.Abort(err)
		s.test.Fatalf("%v%s", err, testCallers())
	}
	panic(failure{err})
}

// Require stops the steps with a message unless ok is true.
func (s *Scope) Require(ok bool, format string, args ...any) {
	if !ok {
		s.Must(fmt.Errorf(format, args...))
	}
}

// Until waits until cond is true. If the wait fails, the error says "waiting until " + what.
func (s *Scope) Until(what string, cond func() bool) { s.Must(Poll(s.Ctx, s.PollInterval, what, cond)) }

// Abort cancels the scope's context, so that its steps fail with err. Any goroutine may call it.
func (s *Scope) Abort(err error) { s.cancel(failure{err}) }

// Limit cancels the scope's context after d, unless lift is called first.
func (s *Scope) Limit(d time.Duration) (lift func()) {
	timer := time.AfterFunc(d, func() { s.cancel(fmt.Errorf("%w after %v", context.DeadlineExceeded, d)) })
	return func() { timer.Stop() }
}

// Go runs a task in the background. The task must return once Ctx ends, because closing the scope
// waits for it. If it fails, it aborts the scope.
func (s *Scope) Go(task func()) { s.tasks.Go(func() { _ = s.abortOnFailure(task) }) }

// Parallel runs task(0) to task(n-1) at once, and waits for them. If one fails, it aborts the scope.
func (s *Scope) Parallel(n int, task func(i int)) {
	var running sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		running.Go(func() { errs[i] = s.abortOnFailure(func() { task(i) }) })
	}
	running.Wait()
	s.Must(errors.Join(errs...))
	s.Must(context.Cause(s.Ctx)) // In a test, a failed task returns no error, but it has aborted the scope.
}

func (s *Scope) abortOnFailure(task func()) error {
	err := Try(task)
	if err != nil {
		s.Abort(err)
	}
	return err
}

// Defer calls cleanup when the scope closes, after Ctx has ended. The last one added runs first.
func (s *Scope) Defer(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deferred = append(s.deferred, cleanup)
}

func (s *Scope) close() (err error) {
	s.cancel(nil)
	s.tasks.Wait()
	for _, cleanup := range s.deferred {
		// Use defer, so that the remaining cleanups still run if one of them ends the test.
		defer func() { err = errors.Join(err, Try(cleanup)) }()
	}
	return nil
}

// Often is the polling interval for a check that is cheap, or whose timing matters.
const Often = 5 * time.Millisecond

// Poll checks cond, with a pause of interval between checks, until it is true or ctx ends.
func Poll(ctx context.Context, interval time.Duration, what string, cond func() bool) error {
	for !cond() {
		if !Sleep(ctx, interval) {
			return fmt.Errorf("waiting until %s: %w", what, context.Cause(ctx))
		}
	}
	return nil
}

// Sleep waits for d. It returns false, early, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
