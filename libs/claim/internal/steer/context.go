package steer

import (
	"context"
	"errors"
)

type (
	resentKey  struct{}
	abandonKey struct{}
)

// Resent marks requests that their caller sends again by itself when they get no
// answer. They never wait for a probe.
func Resent(ctx context.Context) context.Context { return context.WithValue(ctx, resentKey{}, true) }

// IsResent reports whether ctx was marked by [Resent].
func IsResent(ctx context.Context) bool { return ctx.Value(resentKey{}) != nil }

var errAbandoned = errors.New("the etcd member went quiet")

// An attempt is a context made by [Abandonable]. The picker sees only derived contexts, and a
// shared stream's context can outlive the attempt. So the attempt stores its own context, which
// shows whether it is still running.
type attempt struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// Abandonable returns a context that the balancer cancels when a request made with
// it is stuck on a quiet member, and another member could take it.
func Abandonable(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	return context.WithValue(ctx, abandonKey{}, attempt{ctx, cancel}), func() { cancel(nil) }
}

// abandonFunc returns nil unless ctx belongs to an attempt that is still running.
func abandonFunc(ctx context.Context) func() {
	a, ok := ctx.Value(abandonKey{}).(attempt)
	if !ok || a.ctx.Err() != nil {
		return nil
	}
	return func() { a.cancel(errAbandoned) }
}
