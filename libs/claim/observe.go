package claim

import (
	"context"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// An Entry is what etcd has at a key. If something other than a claim wrote the
// key, Holder and Incarnation are empty and Data is the whole value.
type Entry struct {
	Key         string
	Holder      string
	Incarnation string
	Token       Token
	Lease       clientv3.LeaseID
	Data        []byte

	attempt uint64
}

// Held reports whether the key exists.
func (e Entry) Held() bool { return e.Token != 0 }

func decodeEntry(key string, kv *mvccpb.KeyValue) Entry {
	if kv == nil {
		return Entry{Key: key}
	}
	h, data := entry.Decode(kv.Value)
	return Entry{
		Key: key, Holder: h.Holder, Incarnation: h.Incarnation, attempt: h.Attempt,
		Token: Token(kv.ModRevision), Lease: clientv3.LeaseID(kv.Lease), Data: data,
	}
}

// Current reads who holds key. The answer can be outdated when it arrives, so
// use it to report or to route, never to permit a write.
func Current(ctx context.Context, client *clientv3.Client, key string) (Entry, error) {
	return current(ctx, store.New(client), key)
}

func current(ctx context.Context, s *store.Store, key string) (Entry, error) {
	resp, err := s.Read(ctx, key)
	if err != nil {
		return Entry{}, fmt.Errorf("read %s: %w", key, err)
	}
	return decodeEntry(key, store.First(resp.Kvs)), nil
}

// Observe calls fn with the entry at key, and again when it changes, until ctx
// ends or etcd refuses for good. It may skip a state, but never goes back to an
// older one. It always returns an error.
func Observe(ctx context.Context, client *clientv3.Client, key string, fn func(Entry)) error {
	err := store.New(client).FollowKey(ctx, key, quiet, func(kv *mvccpb.KeyValue, _ int64) error {
		fn(decodeEntry(key, kv))
		return nil
	})
	return fmt.Errorf("observe %s: %w", key, err)
}
