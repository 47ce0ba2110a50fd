package claim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// sweepTTLs is how long, in TTLs, a key is watched after a write with an unknown outcome. That is
// longer than etcd's own request time-out, and than any partition that the lease survives.
const sweepTTLs = 10

// sweep watches key for a while, and deletes any entry that this holder wrote and does not use.
// Such an entry can appear after a write with an unknown outcome, and the holder's other claims
// would keep its lease alive for ever.
func (h *Holder) sweep(l *sharedLease, key string) {
	h.keepSweeping(l, key, func(ctx context.Context) error {
		return h.store.FollowKey(ctx, key, h.cfg.TTL, func(kv *mvccpb.KeyValue, _ int64) error {
			return h.sweepEntry(ctx, l, decodeEntry(key, kv))
		})
	})
}

// sweepPlaces is sweep for all the holder's places in the queue of key. The waiters behind such a
// place would pass it over, but only after a few seconds.
func (h *Holder) sweepPlaces(l *sharedLease, key string) {
	prefix := placesOf(key, h.incarnation)
	h.keepSweeping(l, prefix, func(ctx context.Context) error {
		err := h.store.FollowPrefix(ctx, prefix, h.cfg.TTL, func(events []store.Event, _ int64) error {
			for _, ev := range events {
				// An attempt that is still going on deletes its own place when it ends.
				if h.abandoned(decodeEntry(ev.Key, ev.KV)) {
					h.removePlace(l, ev.Key)
				}
			}
			return nil
		})
		if errors.Is(err, rpctypes.ErrPermissionDenied) {
			return nil // Then the user cannot have written a place either.
		}
		return err
	})
}

// keepSweeping runs follow, unless it is running for the same key, until sweepTTLs after the last call.
func (h *Holder) keepSweeping(l *sharedLease, key string, follow func(context.Context) error) {
	h.mu.Lock()
	if timer := l.sweepers[key]; timer != nil && timer.Reset(sweepTTLs*h.cfg.TTL) {
		h.mu.Unlock()
		return
	}
	ctx, stop := context.WithCancel(l.Context())
	timer := time.AfterFunc(sweepTTLs*h.cfg.TTL, stop)
	l.sweepers[key] = timer
	h.mu.Unlock()

	h.spawn(func() {
		defer stop()
		if err := follow(ctx); err != nil && ctx.Err() == nil {
			h.cfg.Logger.WarnContext(ctx, "an unused claim may stay until the holder closes", "key", key, "error", err)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if timer.Stop(); l.sweepers[key] == timer {
			delete(l.sweepers, key)
		}
	})
}

func (h *Holder) sweepEntry(ctx context.Context, l *sharedLease, e Entry) error {
	if e.Lease != l.ID || e.Incarnation != h.incarnation {
		return nil
	}
	// An entry that is in use now may be abandoned later with no new event: its
	// reply may yet be lost, or its release may fail.
	if held := h.holdOf(e); held != nil {
		select {
		case <-held.Context().Done():
		case <-ctx.Done():
		}
	}
	if err := cmp.Or(ctx.Err(), l.Check()); err != nil {
		return err
	}
	return h.remove(ctx, e.Key, guardOf(e.Key, int64(e.Token), e.Lease), "")
}

// remove deletes key, and writes the history, if the guard still holds. If place is set, it deletes
// that in any case.
func (h *Holder) remove(ctx context.Context, key string, guard []clientv3.Cmp, place string, history ...clientv3.Op) error {
	var always []clientv3.Op
	if place != "" {
		always = []clientv3.Op{clientv3.OpDelete(place)}
	}
	_, _, err := record.Along(history, func(history []clientv3.Op) (*clientv3.TxnResponse, error) {
		return store.HedgeWrite(ctx, h.store, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return h.store.Txn(ctx, guard, slices.Concat([]clientv3.Op{clientv3.OpDelete(key)}, always, history), always...)
		})
	})
	return err
}
