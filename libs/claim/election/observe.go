package election

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Primary is the candidate that etcd records as holding the term, or the zero
// value if there is none. A crashed primary stays on record until it is
// replaced, so use this to report or to route, never to permit a write.
type Primary struct {
	Name    string
	Address string
	Token   claim.Token
}

// Held reports whether there is a primary on record.
func (p Primary) Held() bool { return p.Token != 0 }

func primaryOf(kv *mvccpb.KeyValue) Primary {
	p := decodePulse(kv)
	if p.State != held {
		return Primary{}
	}
	return Primary{Name: p.Holder, Address: p.Address, Token: claim.Token(p.Token)}
}

// Current reads the primary of the election at key.
func Current(ctx context.Context, client *clientv3.Client, key string) (Primary, error) {
	if err := entry.CheckKey(key); err != nil {
		return Primary{}, fmt.Errorf("read an election: %w", err)
	}
	resp, err := store.New(client).Read(ctx, key)
	if err != nil {
		return Primary{}, fmt.Errorf("read election %s: %w", key, err)
	}
	return primaryOf(store.First(resp.Kvs)), nil
}

// Observe calls fn with the primary of the election at key, and again when that changes, until ctx
// ends or etcd returns a permanent error. It may skip a term, but never goes back to an older one.
// It always returns an error.
func Observe(ctx context.Context, client *clientv3.Client, key string, fn func(Primary)) error {
	if err := entry.CheckKey(key); err != nil {
		return fmt.Errorf("observe an election: %w", err)
	}
	last := Primary{Token: -1}
	err := store.New(client).FollowKey(ctx, key, time.Second, func(kv *mvccpb.KeyValue, _ int64) error {
		if p := primaryOf(kv); p != last {
			last = p
			fn(p)
		}
		return nil
	})
	return fmt.Errorf("observe election %s: %w", key, err)
}
