package claim

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

const (
	// maxWatchSilence is how long a watch may be silent before a read checks on it.
	maxWatchSilence = time.Second
	// pollInterval is how often the lease of a possibly stale entry is read.
	pollInterval = 100 * time.Millisecond
)

var errChanged = errors.New("the entry changed")

// wait claims the key in its turn if it can use the queue, and otherwise whenever it gets there first.
func (a *attempt) wait(ctx context.Context) (Entry, error) {
	h := a.holder
	if h.deniedRecently(a.key + entry.QueueSuffix) {
		return a.waitUnqueued(ctx)
	}
	// A caller that asks again straight after its release would get its write to etcd just ahead of
	// the next waiter's. The key would then stay free for one more sync to disk.
	if pause := h.handoverLeft(a.key); pause > 0 {
		if err := store.Sleep(ctx, pause); err != nil {
			return Entry{}, err
		}
	}
	own, err := a.waitInQueue(ctx)
	switch {
	case errors.Is(err, errForeignKey):
		h.cfg.Logger.WarnContext(ctx, "waiting outside the queue", "key", a.key, "error", err)
		a.leaveQueue()
		return a.waitUnqueued(ctx)
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		a.place = "" // It has no permission to delete a place either.
		if own, err = a.waitUnqueued(ctx); !errors.Is(err, rpctypes.ErrPermissionDenied) {
			h.noteDenied(a.key + entry.QueueSuffix)
		}
	}
	return own, err
}

// noteHandover is called after a release that began at the given time, and that may wake a waiter.
func (h *Holder) noteHandover(key string, began time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handover.key, h.handover.over = key, time.Now().Add(min(time.Since(began), 2*time.Millisecond))
}

func (h *Holder) handoverLeft(key string) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.handover.key != key {
		return 0
	}
	return time.Until(h.handover.over)
}

// deniedMemory is how long a holder skips a queue or a history that etcd did not permit it to use. Each
// denial costs a request, and a warning in etcd's log.
const deniedMemory = time.Minute

func (h *Holder) deniedRecently(prefix string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.denied[prefix]) < deniedMemory
}

// noteDenied is called only for a key that the user's role names exactly, since a prefix would
// cover its queue and history too. So the map stays small.
func (h *Holder) noteDenied(prefix string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.denied[prefix] = time.Now()
}

// waitUnqueued tries again whenever the entry has changed. A release wakes all such waiters, so each
// pauses for longer with every race that it has lost.
func (a *attempt) waitUnqueued(ctx context.Context) (Entry, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.5}
	var pause time.Duration
	return a.tryAfter(ctx, func(ctx context.Context, held *HeldError) error {
		if err := a.holder.awaitChange(ctx, held); err != nil {
			return err
		}
		defer func() { pause = pauses.NextBackOff() }()
		return store.Sleep(ctx, pause)
	})
}

func (a *attempt) waitUnlessLive(ctx context.Context) (Entry, error) {
	return a.tryAfter(ctx, a.holder.awaitExpiry)
}

// tryAfter calls await after each refusal, and tries again if that returns nil.
func (a *attempt) tryAfter(ctx context.Context, await func(context.Context, *HeldError) error) (Entry, error) {
	for {
		own, err := a.try(ctx)
		var held *HeldError
		if !errors.As(err, &held) {
			return own, err
		}
		if err := await(ctx, held); err != nil {
			return Entry{}, err
		}
	}
}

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
