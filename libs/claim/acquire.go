package claim

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Limits on what a claim stores, in bytes.
const (
	MaxKeySize  = entry.MaxKeySize
	MaxDataSize = 256 << 10
)

// TryAcquire claims key, or returns a [*HeldError] without waiting for its
// holder. Observers see data in the [Entry].
//
// As with the other ways to acquire, ctx limits the call and not the claim, and etcd's temporary
// errors are retried until ctx ends.
func (h *Holder) TryAcquire(ctx context.Context, key string, data []byte) (*Claim, error) {
	return h.acquire(ctx, key, data, func(_ context.Context, held *HeldError) error { return held })
}

// Acquire claims key, waiting for as long as it is held. Waiters are not served in order. If ctx
// ends first, the error also wraps a [*HeldError]. The key of an election never becomes free, so
// for such a key Acquire returns a [*HeldError] at once.
func (h *Holder) Acquire(ctx context.Context, key string, data []byte) (*Claim, error) {
	return h.acquire(ctx, key, data, h.awaitChange)
}

// AcquireUnlessLive claims a key that should have no other holder. If a crashed holder left an
// entry, it waits for that entry to expire. It returns a [*HeldError] as soon as it knows that the
// entry will not expire, because the entry's lease is being renewed or the entry has no lease.
func (h *Holder) AcquireUnlessLive(ctx context.Context, key string, data []byte) (*Claim, error) {
	return h.acquire(ctx, key, data, h.awaitExpiry)
}

// A waiter is called when the key is held. It returns nil when it is worth trying again.
type waiter func(context.Context, *HeldError) error

func (h *Holder) acquire(ctx context.Context, key string, data []byte, wait waiter) (c *Claim, err error) {
	if err := entry.CheckKey(key); err != nil {
		return nil, fmt.Errorf("claim: %w", err)
	}
	if len(data) > MaxDataSize {
		return nil, fmt.Errorf("claim %s: the data has %d bytes; the limit is %d", key, len(data), MaxDataSize)
	}
	ctx, span := tracer.Start(ctx, "claim.acquire", trace.WithAttributes(
		attribute.String("key", key), attribute.String("holder", h.cfg.Name)))
	defer func() { recordAcquire(ctx, span, c, err) }()

	caller := ctx
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(h.life.Context(), func() { cancel(errClosed) })()

	for {
		c, err = h.attempt(ctx, key, data)
		var held *HeldError
		if errors.As(err, &held) {
			span.AddEvent("claim.refused", trace.WithAttributes(attribute.String("holder", h.cfg.Name),
				attribute.String("held_by", held.Entry.Holder), attribute.Int64("held_token", int64(held.Entry.Token))))
			// Report "held" only if the caller's context ended the wait. After any other failure,
			// that would wrongly tell the caller to go on waiting.
			if err = wait(ctx, held); err != nil && caller.Err() != nil && !errors.As(err, new(*HeldError)) {
				err = fmt.Errorf("%w: %w", held, err)
			}
		}
		switch {
		case c != nil:
			return c, nil
		case err != nil:
			return nil, fmt.Errorf("claim %s: %w", key, err)
		}
	}
}

// attempt tries to claim key on the holder's current lease. If that lease is lost meanwhile, it
// returns no claim and no error, and the caller tries again with a new one.
func (h *Holder) attempt(ctx context.Context, key string, data []byte) (c *Claim, err error) {
	l, err := h.borrowLease(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { h.returnLease(ctx, l, c != nil) }()

	var rev int64 // the mod revision to replace; zero to create
	for l.Check() == nil {
		won, found, err := h.write(ctx, l, key, data, rev)
		switch {
		case errors.Is(err, rpctypes.ErrLeaseNotFound):
			l.End(ErrRevoked)
		case won != nil || err != nil:
			return won, err
		case found.election || (found.Held() && !h.abandoned(found)):
			return nil, &HeldError{Entry: found}
		}
		rev = int64(found.Token)
	}
	return nil, nil
}

// write makes one compare-and-swap, and returns the new claim or the entry that holds the key. If
// the lease is lost first, it returns no claim, no entry and no error.
func (h *Holder) write(caller context.Context, l *sharedLease, key string, data []byte, rev int64) (*Claim, Entry, error) {
	attempt, held := h.beginAttempt(l)
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	defer context.AfterFunc(l.Context(), cancel)()

	value := entry.Encode(entry.Header{Holder: h.cfg.Name, Incarnation: h.incarnation, Attempt: attempt}, data)
	var copies atomic.Int32
	found, err := store.Hedge(ctx, h.store, func(ctx context.Context) (Entry, error) {
		copies.Add(1)
		resp, kv, err := h.store.Swap(ctx, key, rev, value, clientv3.WithLease(l.ID))
		if err == nil && resp.Succeeded {
			return Entry{Incarnation: h.incarnation, attempt: attempt, Lease: l.ID, Token: Token(resp.Header.Revision)}, nil
		}
		return decodeEntry(key, kv), err
	})
	if copies.Load() > 1 || (err != nil && (ctx.Err() != nil || h.store.TransientOrFull(err))) {
		// A write that got no answer may have been applied, or may be applied later. A write that
		// failed for lack of space may have been applied too: etcd applies the write that exceeds
		// its quota, and then reports an error.
		h.sweep(l, key)
	}
	// The entry may be ours even if this request failed its comparison: a hedged copy of the same
	// write may have stored it.
	ours := found.Incarnation == h.incarnation && found.attempt == attempt && found.Lease == l.ID
	if err == nil && ours && held.Check() == nil {
		return h.newClaim(l, held, key, int64(found.Token)), Entry{}, nil
	}
	held.End(ErrReleased)
	if err != nil && ctx.Err() != nil && caller.Err() == nil {
		return nil, Entry{}, nil
	}
	return nil, found, err
}
