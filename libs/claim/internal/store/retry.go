package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/steer"
)

// A FinalError is documented at claim.Final.
type FinalError struct{ Err error }

func (e FinalError) Error() string { return e.Err.Error() }
func (e FinalError) Unwrap() error { return e.Err }

// IsFinal reports whether err wraps a [FinalError].
func IsFinal(err error) bool { return errors.As(err, new(FinalError)) }

// Transient reports whether a request that failed with err may succeed if it is
// sent again. Such a request may also have been applied.
func (s *Store) Transient(err error) bool {
	if s.state == nil || (s.Client.Ctx() != nil && s.Client.Ctx().Err() != nil) || errors.Is(err, hold.ErrLost) || errors.Is(err, ErrOwnKey) || IsFinal(err) {
		return false
	}
	code := status.Code(err)
	if etcdErr := (rpctypes.EtcdError{}); errors.As(err, &etcdErr) {
		code = etcdErr.Code()
	}
	switch code {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal, codes.Unknown:
		return true
	default:
		// A learner's refusal is temporary: another endpoint may be a voter, and the learner may
		// soon be promoted.
		return errors.Is(err, rpctypes.ErrTooManyRequests) || rpctypes.ErrorDesc(err) == rpctypes.ErrorDesc(rpctypes.ErrGRPCNotSupportedForLearner)
	}
}

// TransientOrFull is like Transient, but also counts etcd's being out of space. A background task,
// which has no caller to report to, waits that out too.
func (s *Store) TransientOrFull(err error) bool {
	return s.Transient(err) || errors.Is(err, rpctypes.ErrNoSpace)
}

// Retry calls try until it succeeds, fails with a permanent error, or ctx ends, one try at a time.
// Each try has a time limit and requires an etcd leader, so that a partitioned member fails it and
// the next can go to another. The limit grows, so that a slow etcd still has time to answer. Until
// the limit has grown, the balancer of package steer also cancels a try whose member stops
// answering.
func Retry[T any](ctx context.Context, s *Store, try func(context.Context) (T, error)) (T, error) {
	if s.state == nil {
		var none T
		return none, ErrNoClient
	}
	var last error
	limit := time.Second
	result, err := backoff.Retry(ctx, func() (T, error) {
		tryCtx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), limit)
		defer cancel()
		if limit == time.Second {
			var stop context.CancelFunc
			tryCtx, stop = steer.WithCancelIfStuck(tryCtx)
			defer stop()
		}
		result, err := try(tryCtx)
		switch {
		case err == nil:
		case !s.Transient(err):
			return result, backoff.Permanent(err)
		case tryCtx.Err() != nil:
			limit = min(2*limit, 8*time.Second)
		default:
			last = err
		}
		return result, err
	}, backoff.WithBackOff(NewBackoff()), backoff.WithMaxElapsedTime(0))
	if permanent := new(backoff.PermanentError); errors.As(err, &permanent) {
		return result, permanent.Err
	}
	if err != nil && ctx.Err() != nil && last != nil {
		err = fmt.Errorf("%w (last error: %w)", err, last)
	}
	return result, err
}

// NewBackoff returns the backoff between tries.
func NewBackoff() backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     10 * time.Millisecond,
		MaxInterval:         250 * time.Millisecond,
		Multiplier:          2,
		RandomizationFactor: 0.5,
	}
}

// Sleep waits for d, or returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
