// Package store is how claims and elections talk to etcd: requests that notice
// a rewound revision, retries, guarded transactions and watches that recover.
package store

import (
	"context"
	"fmt"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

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
