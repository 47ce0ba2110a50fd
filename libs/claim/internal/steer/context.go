package steer

import (
	"context"
	"errors"
)

type (
	callerResendsKey struct{}
	attemptKey       struct{}
)

// WithCallerResends returns a context for a request that the caller will send again if it gets no
// answer. The balancer never makes such a request wait for a probe.
func WithCallerResends(ctx context.Context) context.Context {
	return context.WithValue(ctx, callerResendsKey{}, true)
}

// CallerResends reports whether ctx comes from [WithCallerResends].
func CallerResends(ctx context.Context) bool { return ctx.Value(callerResendsKey{}) != nil }

var errAbandoned = errors.New("the etcd member stopped answering")

// An attempt is the value that [WithCancelIfStuck] stores in the context that it returns. Its ctx
// field shows whether the attempt is still running. The picker cannot tell that from the request's
// context, which may belong to a shared stream: such a stream keeps the attempt's values, but can
// outlive the attempt.
type attempt struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// WithCancelIfStuck returns a context that the balancer cancels when a request made with
// it is stuck on a quiet member, and another member could take it.
func WithCancelIfStuck(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	return context.WithValue(ctx, attemptKey{}, attempt{ctx, cancel}), func() { cancel(nil) }
}

// abandonFunc returns a function that cancels ctx's attempt, or nil if ctx has no attempt that is
// still running.
func abandonFunc(ctx context.Context) func() {
	a, ok := ctx.Value(attemptKey{}).(attempt)
	if !ok || a.ctx.Err() != nil {
		return nil
	}
	return func() { a.cancel(errAbandoned) }
}
