package claim

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

const (
	// maxWatchSilence is how long a watch may be silent before a read checks on it.
	maxWatchSilence = time.Second
	// pollInterval is how often the lease of a possibly stale entry is read.
	pollInterval = 100 * time.Millisecond
)

var errChanged = errors.New("the entry changed")

// awaitChange returns nil once the entry is gone or replaced.
func (h *Holder) awaitChange(ctx context.Context, held *HeldError) error {
	if held.Entry.election {
		return held
	}
	err := h.store.FollowKey(ctx, held.Entry.Key, maxWatchSilence, func(kv *mvccpb.KeyValue, _ int64) error {
		if kv == nil || Token(kv.ModRevision) != held.Entry.Token {
			return errChanged
		}
		return nil
	})
	if errors.Is(err, errChanged) {
		return nil
	}
	return err
}

// awaitExpiry is awaitChange, but returns a *HeldError if the entry will not expire: it has no
// lease, or its lease is being renewed.
func (h *Holder) awaitExpiry(ctx context.Context, held *HeldError) error {
	e := held.Entry
	if e.Lease == clientv3.NoLease {
		return held
	}
	h.cfg.Logger.InfoContext(ctx, "waiting for an earlier claim to expire",
		"key", e.Key, "held_by", e.Holder, "token", int64(e.Token))

	var poller sync.WaitGroup
	defer poller.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	poller.Go(func() { cancel(h.pollLease(ctx, e)) })
	return h.awaitChange(ctx, held)
}

// pollLease returns a *HeldError once e's lease is known to be renewed.
// Renewals raise no watch event, so the remaining TTL is all there is to go by.
func (h *Holder) pollLease(ctx context.Context, e Entry) error {
	var seen liveness
	for {
		sent := time.Now()
		resp, err := store.Hedge(ctx, h.store, func(ctx context.Context) (*clientv3.LeaseTimeToLiveResponse, error) {
			return h.store.Client.TimeToLive(ctx, e.Lease)
		})
		if err != nil {
			return err
		}
		if seen.observe(ttlSample{sent: sent, received: time.Now(), raftTerm: resp.RaftTerm, seconds: resp.TTL}) {
			// Read the key again: the lease may have outlived this entry, and the watch may lag.
			now, err := current(ctx, h.store, e.Key)
			if err != nil {
				return err
			}
			if now.Token != e.Token {
				return errChanged
			}
			ago := time.Duration(max(resp.GrantedTTL-resp.TTL, 1)) * time.Second
			return &HeldError{Entry: e, Live: true, RenewedAgo: ago}
		}
		if err := store.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}
