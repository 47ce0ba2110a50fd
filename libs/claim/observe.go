package claim

import (
	"context"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// An Entry is what etcd has at a key. At the key of an election it describes the primary, and Held
// is false while there is no primary. If something other than a claim or an election wrote the key,
// Holder and Incarnation are empty and Data is the whole value.
type Entry struct {
	Key         string
	Holder      string
	Incarnation string
	Token       Token
	Lease       clientv3.LeaseID
	Data        []byte

	attempt  uint64
	election bool
}

// Held reports whether anything holds the key.
func (e Entry) Held() bool { return e.Token != 0 }

func decodeEntry(key string, kv *mvccpb.KeyValue) Entry {
	if kv == nil {
		return Entry{Key: key}
	}
	h, data := entry.Decode(kv.Value)
	e := Entry{
		Key: key, Holder: h.Holder, Incarnation: h.Incarnation, attempt: h.Attempt,
		Token: Token(kv.ModRevision), Lease: clientv3.LeaseID(kv.Lease), Data: data,
	}
	if h.Incarnation != "" {
		return e
	}
	switch p := entry.DecodePulse(kv.Value); p.State {
	case entry.Held:
		e = Entry{Key: key, Holder: p.Holder, Incarnation: p.Incarnation, Token: Token(p.Token), election: true}
	case entry.Released, entry.Vacant:
		e = Entry{Key: key, election: true}
	case entry.Unreadable:
		e.election = p.TermMillis != 0 // A pulse in a newer format: there may be a primary.
	}
	return e
}

// Current reads who holds key. The answer can be outdated when it arrives, so
// use it to report or to route, never to permit a write.
func Current(ctx context.Context, client *clientv3.Client, key string) (Entry, error) {
	if err := entry.CheckKey(key); err != nil {
		return Entry{}, fmt.Errorf("read a claim: %w", err)
	}
	return current(ctx, store.New(client), key)
}

func current(ctx context.Context, s *store.Store, key string) (Entry, error) {
	resp, err := s.Read(ctx, key)
	if err != nil {
		return Entry{}, fmt.Errorf("read %s: %w", key, err)
	}
	return decodeEntry(key, store.First(resp.Kvs)), nil
}

// Observe calls fn with the entry at key, and again when it changes, until ctx ends or etcd returns
// a permanent error. It may skip a state, but never goes back to an older one. It always returns an
// error.
func Observe(ctx context.Context, client *clientv3.Client, key string, fn func(Entry)) error {
	if err := entry.CheckKey(key); err != nil {
		return fmt.Errorf("observe a claim: %w", err)
	}
	var last Entry
	err := store.New(client).FollowKey(ctx, key, maxWatchSilence, func(kv *mvccpb.KeyValue, _ int64) error {
		// An election rewrites its key with every pulse, so report only a change of token.
		if e := decodeEntry(key, kv); !e.election || !last.election || e.Token != last.Token {
			last = e
			fn(e)
		}
		return nil
	})
	return fmt.Errorf("observe %s: %w", key, err)
}
