package claim

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/entry"
)

// Limits on what a claim stores, in bytes.
const (
	MaxKeySize  = entry.MaxKeySize
	MaxDataSize = 256 << 10
)

// TryAcquire claims key if it is free, even ahead of waiters. Otherwise it returns a [*HeldError]
// without waiting for the holder. Observers see data in the [Entry].
//
// As with the other ways to acquire, ctx limits the call and not the claim, and etcd's temporary
// errors are retried until ctx ends.
func (h *Holder) TryAcquire(ctx context.Context, key string, data []byte) (*Claim, error) {
	return h.acquire(ctx, key, data, (*attempt).try)
}

// Acquire claims key, waiting for as long as it is held. Waiters are served in the order in which
// they reached etcd. Each keeps its place in a key under key+"#waiters/"; if the etcd user may not
// read and write that prefix, Acquire waits without a place, and so in no order.
//
// If ctx ends first, the error also wraps a [*HeldError]. The key of an election never becomes
// free, so for such a key Acquire returns a [*HeldError] at once.
func (h *Holder) Acquire(ctx context.Context, key string, data []byte) (*Claim, error) {
	return h.acquire(ctx, key, data, (*attempt).wait)
}

// AcquireUnlessLive claims a key that should have no other holder. If a crashed holder left an
// entry, it waits for that entry to expire. It returns a [*HeldError] as soon as it knows that the
// entry will not expire, because the entry's lease is being renewed or the entry has no lease.
func (h *Holder) AcquireUnlessLive(ctx context.Context, key string, data []byte) (*Claim, error) {
	return h.acquire(ctx, key, data, (*attempt).waitUnlessLive)
}

// A strategy is one of the ways to acquire. It returns the attempt's own entry, once that is in etcd.
type strategy func(*attempt, context.Context) (Entry, error)

// acquire follows how until it wins or fails. If the lease is lost first, it starts again on a new one.
func (h *Holder) acquire(ctx context.Context, key string, data []byte, how strategy) (c *Claim, err error) {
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

	var refusal *HeldError
	for c == nil && err == nil {
		var l *sharedLease
		if l, err = h.borrowLease(ctx); err == nil {
			a := h.beginAttempt(l, key, data)
			a.refusal = refusal
			c, err = a.run(ctx, how)
			refusal = a.refusal
			h.returnLease(ctx, l, c != nil)
		}
	}
	if err == nil {
		return c, nil
	}
	// Report "held" only if the caller's context ended the wait. After any other failure, that
	// would wrongly tell the caller to go on waiting.
	if refusal != nil && caller.Err() != nil && !errors.As(err, new(*HeldError)) {
		err = fmt.Errorf("%w: %w", refusal, err)
	}
	return nil, fmt.Errorf("claim %s: %w", key, err)
}
