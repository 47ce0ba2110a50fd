package claim

import (
	"context"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

// sweep deletes abandoned entries at key for as long as l lasts. After a write
// with an unknown outcome, an entry that no claim uses can appear at any time,
// and the holder's other claims would keep its lease alive for ever.
func (h *Holder) sweep(l *sharedLease, key string) {
	h.mu.Lock()
	running := l.swept[key]
	l.swept[key] = true
	h.mu.Unlock()
	if running {
		return
	}
	h.spawn(func() {
		ctx := l.Context()
		err := h.store.FollowKey(ctx, key, h.cfg.TTL, func(kv *mvccpb.KeyValue, _ int64) error {
			return h.sweepEntry(ctx, l, decodeEntry(key, kv))
		})
		if ctx.Err() == nil {
			h.cfg.Logger.WarnContext(ctx, "an unused claim may stay until the holder closes", "key", key, "error", err)
		}
	})
}

func (h *Holder) sweepEntry(ctx context.Context, l *sharedLease, e Entry) error {
	if e.Lease != l.ID || e.Incarnation != h.incarnation {
		return nil
	}
	// An entry that is in use now may be abandoned later with no new event: its
	// reply may yet be lost, or its release may fail.
	if held := h.user(e); held != nil {
		<-held.Context().Done()
	}
	if err := l.Check(); err != nil {
		return err
	}
	return h.remove(ctx, e.Key, guardOf(e.Key, int64(e.Token), e.Lease))
}

// remove deletes key if the guard still holds.
func (h *Holder) remove(ctx context.Context, key string, guard []clientv3.Cmp) error {
	_, err := store.Retry(ctx, h.store, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return h.store.Txn(ctx, guard, []clientv3.Op{clientv3.OpDelete(key)})
	})
	return err
}
