package claim

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Token grows with every new holder of a name. It is positive, and says
// nothing about the tokens of other names.
type Token int64

// A Claim is one acquisition of one key. It is safe for concurrent use.
type Claim struct {
	holder  *Holder
	lease   *sharedLease
	attempt uint64
	place   string // the key of its place in the queue, if it had to wait
	guard   store.Guard
	record  *record.Record // nil unless it is in the history
}

// guardOf returns the comparisons that match one acquisition only. Comparing the lease keeps them
// unique even if a restored etcd uses a revision again.
func guardOf(key string, rev int64, lease clientv3.LeaseID) []clientv3.Cmp {
	return []clientv3.Cmp{
		clientv3.Compare(clientv3.ModRevision(key), "=", rev),
		clientv3.Compare(clientv3.LeaseValue(key), "=", lease),
	}
}

func (a *attempt) newClaim(rev int64) *Claim {
	h := a.holder
	c := &Claim{holder: h, lease: a.lease, attempt: a.number, place: a.place, record: a.record, guard: store.Guard{
		Store: h.store, Hold: a.held, Key: a.key, Holder: h.cfg.Name, Token: rev, Cmps: guardOf(a.key, rev, a.lease.ID),
	}}
	// Renewals of the lease would not show that the entry was deleted or overwritten.
	a.lease.monitor.Add(a.key, rev, a.held)
	h.noteRecorded(c, true)
	h.spawnAfter(c.Context(), c.ended)
	return c
}

func (c *Claim) ended() {
	c.holder.forgetAttempt(c.attempt)
	c.holder.noteRecorded(c, false)
	cause := context.Cause(c.Context())
	c.recordEnd(c.Context(), cause)
	if !errors.Is(cause, ErrReleased) {
		c.holder.removePlace(c.lease, c.place)
	}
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
// error the outcome is unknown, as with a plain transaction: read again. That includes
// a write that was cut short, as when ctx is the claim's own and the claim is lost: its
// error wraps both the cause and the context's error.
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
	if c.place != "" {
		defer c.holder.noteHandover(c.Key(), time.Now())
	}
	if err := c.holder.remove(ctx, c.Key(), c.guard.Cmps, c.place, c.endOfRecord()...); err != nil {
		c.holder.sweep(c.lease, c.Key())
		c.holder.removePlace(c.lease, c.place)
		span.RecordError(err)
		return fmt.Errorf("release %s: %w", c.Key(), err)
	}
	return nil
}
