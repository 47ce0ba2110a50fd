// Package store is how claims and elections talk to etcd: requests that notice
// a rewound revision, retries, guarded transactions and watches that recover.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/internal/hold"
)

// Scope names the tracer and the meter of this module.
const Scope = "github.com/tenure/tenure/libs/claim"

// A Store is an etcd client with a memory of the newest revision it has seen.
type Store struct {
	Client *clientv3.Client
	newest atomic.Int64
}

// New wraps client.
func New(client *clientv3.Client) *Store { return &Store{Client: client} }

// Get makes one linearizable read.
func (s *Store) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	floor := s.newest.Load()
	resp, err := s.Client.Get(ctx, key, opts...)
	if err != nil {
		return nil, err
	}
	return resp, s.observe(floor, resp.Header.Revision)
}

// Read is Get, retried.
func (s *Store) Read(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return Retry(ctx, s, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return s.Get(ctx, key, opts...)
	})
}

// Txn sends one transaction.
func (s *Store) Txn(ctx context.Context, cmps []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	floor := s.newest.Load()
	resp, err := s.Client.Txn(ctx).If(cmps...).Then(then...).Else(otherwise...).Commit()
	if err != nil {
		return nil, err
	}
	return resp, s.observe(floor, resp.Header.Revision)
}

// Swap puts value at key if the key's mod revision is still rev, where zero
// means absent. If it is not, Swap returns what is there now, or nil.
func (s *Store) Swap(ctx context.Context, key string, rev int64, value string, opts ...clientv3.OpOption) (*clientv3.TxnResponse, *mvccpb.KeyValue, error) {
	resp, err := s.Txn(ctx,
		[]clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(key), "=", rev)},
		[]clientv3.Op{clientv3.OpPut(key, value, opts...)}, clientv3.OpGet(key))
	if err != nil || resp.Succeeded {
		return resp, nil, err
	}
	return resp, First(resp.Responses[0].GetResponseRange().Kvs), nil
}

// First returns the first of kvs, or nil.
func First(kvs []*mvccpb.KeyValue) *mvccpb.KeyValue {
	if len(kvs) == 0 {
		return nil
	}
	return kvs[0]
}

// observe takes the revision of a reply. The floor must have been read before
// the request was sent: replies to concurrent requests arrive in any order.
func (s *Store) observe(floor, rev int64) error {
	if rev < floor {
		return fmt.Errorf("%w (from %d to %d)", hold.ErrRewound, floor, rev)
	}
	s.raise(rev)
	return nil
}

func (s *Store) raise(rev int64) {
	for {
		old := s.newest.Load()
		if rev <= old || s.newest.CompareAndSwap(old, rev) {
			return
		}
	}
}

// Transient reports whether a request that failed with err may succeed if it is
// sent again. Such a request may also have been applied.
func (s *Store) Transient(err error) bool {
	if s.Client.Ctx().Err() != nil || errors.Is(err, hold.ErrLost) {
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
		// Another endpoint may be a voter, and a learner soon is one.
		return errors.Is(err, rpctypes.ErrTooManyRequests) || rpctypes.ErrorDesc(err) == rpctypes.ErrorDesc(rpctypes.ErrGRPCNotSupportedForLearner)
	}
}

// Passing is like Transient, but also counts a full etcd, which is worth
// waiting out for a caller that has no one to report to.
func (s *Store) Passing(err error) bool {
	return s.Transient(err) || errors.Is(err, rpctypes.ErrNoSpace)
}

// Retry calls try until it succeeds, fails for good or ctx ends. Each try has a
// time limit and needs an etcd leader, so that a partitioned member is left for
// another; the limit grows, so that a slow etcd still gets to answer.
func Retry[T any](ctx context.Context, s *Store, try func(context.Context) (T, error)) (T, error) {
	var last error
	limit := time.Second
	result, err := backoff.Retry(ctx, func() (T, error) {
		tryCtx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), limit)
		defer cancel()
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
	}, backoff.WithBackOff(Pauses()), backoff.WithMaxElapsedTime(0))
	if permanent := new(backoff.PermanentError); errors.As(err, &permanent) {
		return result, permanent.Err
	}
	if err != nil && ctx.Err() != nil && last != nil {
		err = fmt.Errorf("%w (last error: %w)", err, last)
	}
	return result, err
}

// Pauses returns the waits between tries.
func Pauses() backoff.BackOff {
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
