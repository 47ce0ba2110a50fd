package claim

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Retry calls try, which makes a request through client, until it succeeds, etcd returns a
// permanent error, the claim or term that guards the request is lost, or ctx ends. Tries never
// overlap. Each has a time limit, which grows from 1s to 8s, and requires an etcd leader, so that a
// partitioned member fails the try and the next can go to another. With a client from package
// etcdflags, the first try is also cancelled as soon as its member is found not to answer.
//
// A try that failed may still have been applied, even after the next one. So try
// must be safe to repeat. An error that is not etcd's counts as temporary, unless it is from [Final].
func Retry[T any](ctx context.Context, client *clientv3.Client, try func(context.Context) (T, error)) (T, error) {
	return store.Retry(ctx, store.New(client), try)
}

// Final marks an error as one that trying again will not help. [Retry] and [Hedge] return it at once, and
// it ends a worker of package shard. The result wraps err, and is nil if that is.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return store.FinalError{Err: err}
}

// Hedge is [Retry] for a request that must not wait for a frozen or partitioned member. When a try
// has had no answer for about 80 ms (longer if etcd is slow), Hedge starts another and leaves the
// first running. The first answer wins; Hedge cancels the other tries and waits for them.
//
// So try runs concurrently with itself, and a try that lost may still be applied, even
// after Hedge has returned. Use it only for a read, or for a compare-and-swap that can
// succeed only once and whose caller recognises the work of another try as its own.
func Hedge[T any](ctx context.Context, client *clientv3.Client, try func(context.Context) (T, error)) (T, error) {
	return store.Hedge(ctx, store.New(client), try)
}
