package claim

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Token grows with every new holder of a name. It is positive, and says
// nothing about the tokens of other names.
type Token int64

// watchDelay is how long a claim waits before it watches its key, so that a claim which is released
// at once costs no watch. The watch starts with a read, so it misses nothing.
const watchDelay = 50 * time.Millisecond

// A Claim is one acquisition of one key. It is safe for concurrent use.
type Claim struct {
	holder *Holder
	lease  *sharedLease
	guard  store.Guard
}

// guardOf returns the comparisons that match one acquisition only. Comparing the lease keeps them
// unique even if a restored etcd uses a revision again.
func guardOf(key string, rev int64, lease clientv3.LeaseID) []clientv3.Cmp {
	return []clientv3.Cmp{
		clientv3.Compare(clientv3.ModRevision(key), "=", rev),
		clientv3.Compare(clientv3.LeaseValue(key), "=", lease),
	}
}

func (h *Holder) newClaim(l *sharedLease, held *hold.Hold, key string, rev int64) *Claim {
	c := &Claim{holder: h, lease: l, guard: store.Guard{
		Store: h.store, Hold: held, Key: key, Holder: h.cfg.Name, Token: rev, Cmps: guardOf(key, rev, l.ID),
	}}
	h.spawn(c.watch)
	return c
}

// Key returns the claimed key.
func (c *Claim) Key() string { return c.guard.Key }

// Token returns the claim's token.
func (c *Claim) Token() Token { return Token(c.guard.Token) }

// Context is cancelled when the claim ends. Its cause wraps [ErrLost].
func (c *Claim) Context() context.Context { return c.guard.Hold.Context() }

// Check returns nil if the claim is held as far as this process can tell, and otherwise the cause.
// Unlike the context it reads the clock, so it is right even just after the process was paused. It
// makes no request; to write, use [Claim.Txn].
func (c *Claim) Check() error { return c.guard.Hold.Check() }

// Txn starts a transaction that etcd runs only while this claim is held.
// Otherwise neither branch runs, and Commit returns an error wrapping
// [ErrLost]. Succeeded reports on the caller's own comparisons. After any other
// error the outcome is unknown, as with a plain transaction: read again.
//
// The transaction is sent once, and never again. It may not put or delete the claim's own
// key, alone or in a range: Commit then fails with [ErrOwnKey]. Use [Claim.Release].
//
// The guard counts towards etcd's limit of 128 operations: a transaction with up to 120 comparisons
// and operations in total always fits.
func (c *Claim) Txn(ctx context.Context) clientv3.Txn { return c.guard.Txn(ctx) }

// Release ends the claim and deletes its entry, so stop the work first. It
// never touches a successor's entry, and may be called again or after a loss.
// If it fails, the holder keeps trying in the background.
func (c *Claim) Release(ctx context.Context) error {
	ctx, span := tracer.Start(ctx, "claim.release", trace.WithAttributes(
		attribute.String("key", c.Key()), attribute.Int64("token", c.guard.Token)))
	defer span.End()

	c.guard.Hold.End(ErrReleased)
	if err := c.holder.remove(ctx, c.Key(), c.guard.Cmps); err != nil {
		c.holder.sweep(c.lease, c.Key())
		span.RecordError(err)
		return fmt.Errorf("release %s: %w", c.Key(), err)
	}
	return nil
}

// watch ends the claim when its entry is deleted or overwritten. Renewals of the lease would not
// show that.
func (c *Claim) watch() {
	h, ctx := c.holder, c.Context()
	if store.Sleep(ctx, watchDelay) == nil {
		err := h.store.FollowKey(ctx, c.Key(), h.cfg.TTL/2, func(kv *mvccpb.KeyValue, _ int64) error {
			if kv == nil || kv.ModRevision != c.guard.Token {
				return ErrRevoked
			}
			return nil
		})
		c.guard.Hold.Fail(err)
	}
	c.recordEnd(ctx, context.Cause(ctx))
}
