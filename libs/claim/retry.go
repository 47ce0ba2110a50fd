package claim

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Retry calls try, which makes a request through client, until it succeeds, etcd
// refuses it for good, the claim or term under it is lost, or ctx ends. Each try
// gets a time limit and needs an etcd leader, so that a partitioned member is
// left for another.
//
// A try that failed may still have been applied, even after the next one. So try
// must be safe to repeat, and should return only the request's own error.
func Retry[T any](ctx context.Context, client *clientv3.Client, try func(context.Context) (T, error)) (T, error) {
	return store.Retry(ctx, store.New(client), try)
}
