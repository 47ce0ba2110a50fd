// Package store is how claims and elections talk to etcd: requests that notice
// a rewound revision, retries and resends, guarded transactions and watches that recover.
package store

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Scope names the tracer and the meter of this module.
const Scope = "github.com/tenure/tenure/libs/claim"

// A Store is an etcd client that remembers the newest revision it has seen.
type Store struct {
	Client *clientv3.Client
	state  *clientState // nil without a usable client
	newest atomic.Int64
}

// New wraps client. If that is nil, [Hedge], [Retry] and what is built on them fail with [ErrNoClient].
func New(client *clientv3.Client) *Store {
	s := &Store{Client: client}
	if client != nil && (client.KV != nil || client.Ctx() != nil) {
		s.state = stateOf(client)
	}
	return s
}

// Read makes a linearizable read, through [HedgeGet].
func (s *Store) Read(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return HedgeGet(ctx, s, clientv3.OpGet(key, opts...), func(ctx context.Context) (*clientv3.GetResponse, error) {
		floor := s.newest.Load()
		resp, err := s.Client.Get(ctx, key, opts...)
		if err != nil {
			return nil, err
		}
		return resp, s.checkRevision(ctx, floor, resp.Header.Revision, key)
	})
}

// pageSize keeps a reply small, even where other programs have large values.
const pageSize = 500

// ReadPages is [Store.Read] for a range of any size. It reads it in pages, at one revision, and returns the keys that are wanted.
func (s *Store) ReadPages(ctx context.Context, from string, wanted func(*mvccpb.KeyValue) bool, rangeEnd ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	all := &clientv3.GetResponse{}
	for more := true; more; {
		page, err := s.Read(ctx, from, append(slices.Clip(rangeEnd), clientv3.WithLimit(pageSize), clientv3.WithRev(all.Header.GetRevision()))...)
		if err != nil {
			return nil, err
		}
		if more = page.More; all.Header == nil {
			all.Header = page.Header
		}
		for _, kv := range page.Kvs {
			if from = string(kv.Key) + "\x00"; wanted(kv) {
				all.Kvs = append(all.Kvs, kv)
			}
		}
	}
	return all, nil
}

// ReadTxn makes several linearizable reads at one revision, through [Hedge]. The ops must be gets:
// etcd sends any other transaction through Raft, even one that only nests gets.
func (s *Store) ReadTxn(ctx context.Context, cmps []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	return Hedge(ctx, s, func(ctx context.Context) (*clientv3.TxnResponse, error) { return s.Txn(ctx, cmps, then, otherwise...) })
}

// Txn sends one transaction.
func (s *Store) Txn(ctx context.Context, cmps []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	floor := s.newest.Load()
	resp, err := s.commit(ctx, cmps, then, otherwise)
	if err != nil {
		return nil, err
	}
	var key string
	if len(cmps) > 0 {
		key = string(cmps[0].KeyBytes())
	} else if len(then) > 0 {
		key = string(then[0].KeyBytes())
	}
	return resp, s.checkRevision(ctx, floor, resp.Header.Revision, key)
}

// commit is Txn without the check of the revision.
func (s *Store) commit(ctx context.Context, cmps []clientv3.Cmp, then, otherwise []clientv3.Op) (*clientv3.TxnResponse, error) {
	sent := time.Now()
	resp, err := s.Client.Txn(ctx).If(cmps...).Then(then...).Else(otherwise...).Commit()
	if err == nil && slices.ContainsFunc(then, func(op clientv3.Op) bool { return !op.IsGet() }) {
		s.state.writeTime.add(time.Since(sent))
	}
	return resp, err
}

// Swap is a compare-and-swap. It puts value at key if the key's mod revision is still rev, where
// zero means absent. If it is not, Swap returns what is there now, or nil.
func (s *Store) Swap(ctx context.Context, key string, rev int64, value string, opts ...clientv3.OpOption) (*clientv3.TxnResponse, *mvccpb.KeyValue, error) {
	return s.WriteIf(ctx, []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(key), "=", rev)}, key, clientv3.OpPut(key, value, opts...))
}

// WriteIf is [Store.Swap] with the caller's own comparisons and writes.
func (s *Store) WriteIf(ctx context.Context, cmps []clientv3.Cmp, key string, writes ...clientv3.Op) (*clientv3.TxnResponse, *mvccpb.KeyValue, error) {
	resp, err := s.Txn(ctx, cmps, writes, clientv3.OpGet(key))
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
