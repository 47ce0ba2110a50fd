package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/entry"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Term is one candidate's time as primary. It is safe for concurrent use. The zero Term is over.
type Term struct {
	candidate *Candidate
	incumbent incumbent
	value     string // the pulse, encoded
	guard     store.Guard
	place     *legacyPlace // nil without Config.Legacy

	campaign    trace.SpanContext // the span of the campaign that won this term
	predecessor pulse             // the pulse that this term replaced

	record   *record.Record        // nil unless the term is in the history
	takeover *clientv3.TxnResponse // the reply to the write of that record

	workCtx    context.Context
	handovers  chan string   // the successor of a requested handover
	over       chan struct{} // closed once releaseErr is set
	releaseErr error

	mu         sync.Mutex
	releaseOps []clientv3.Op
}

var _ claim.Hold = (*Term)(nil)

// Token returns the term's token.
func (t *Term) Token() claim.Token { return claim.Token(t.incumbent.pulse.Token) }

// Context returns the context that the term's [Work] is given.
func (t *Term) Context() context.Context {
	if t.workCtx == nil {
		return t.guard.Hold.Context()
	}
	return t.workCtx
}

// Check returns nil if no successor can have started yet, and otherwise an error
// wrapping [claim.ErrLost]. It reads the clock, makes no request, and does not
// allocate. Call it after computing an answer and before sending it.
func (t *Term) Check() error { return t.guard.Hold.Check() }

// Deadline returns when the term ends unless another pulse is acknowledged. Use it for work that is
// slow to stop, and so must begin to stop before the term ends.
func (t *Term) Deadline() time.Time { return t.guard.Hold.Deadline() }

// Txn starts a transaction that etcd runs only in this term. See [claim.Claim.Txn].
func (t *Term) Txn(ctx context.Context) clientv3.Txn { return t.guard.Txn(ctx) }

// OnRelease adds ops to the transaction that releases the term, so that the successor sees both or
// neither. Call it before the work returns. A lost term might never be released, so do not rely on
// the ops being run. As in [Term.Txn], the ops must not write the election's key; if one does, the
// term is not released.
func (t *Term) OnRelease(ops ...clientv3.Op) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseOps = append(t.releaseOps, ops...)
}

// An ending says why work was stopped, or stopped by itself.
type ending struct {
	cause     cause
	successor string
	err       error // for the log
}

// serve runs work for the length of the term. If done is true, Run must return err instead of
// campaigning again. last means that the candidate will not campaign again in any case.
func (t *Term) serve(ctx context.Context, work Work, last bool) (done bool, err error) {
	c := t.candidate
	ctx, recordEnd := t.recordStart(ctx)

	var pulses sync.WaitGroup
	pulses.Go(func() { t.guard.Hold.Keep(t.writePulse) })
	pulses.Go(func() { t.trimHistory(ctx) })
	c.term.Store(t)
	end, workErr := t.runWork(ctx, work)
	c.term.Store(nil)

	// End the term locally before releasing it in etcd, because a successor then starts at once.
	lost := t.Check()
	t.guard.Hold.End(claim.ErrReleased)
	pulses.Wait()

	successor := end.successor
	if lost != nil {
		end = ending{cause: causeOfLoss(lost), err: lost}
	} else if last && errors.Is(workErr, claim.ErrLost) {
		end = ending{cause: causeOfLoss(workErr), err: workErr}
	}
	t.releaseErr = lost
	if t.incumbent.shouldRelease(lost, last || ctx.Err() != nil) {
		t.releaseErr = t.release(ctx, successor, t.endOfRecord(end.cause))
		if replaced := lost != nil && errors.Is(t.releaseErr, claim.ErrRevoked); t.releaseErr != nil && !replaced {
			c.cfg.Logger.WarnContext(ctx, "term not released; a successor waits for it to expire", "error", t.releaseErr)
		}
	} else if errors.Is(lost, claim.ErrRevoked) {
		t.recordRevocation(ctx) // After any other loss, etcd may be unreachable.
	}
	if errors.Is(end.err, claim.ErrExpired) {
		c.mu.Lock()
		c.seat.expired = t.guard.Token
		c.mu.Unlock()
	}
	if t.place != nil {
		if err := t.place.resign(ctx); err != nil {
			c.cfg.Logger.WarnContext(ctx, "could not resign from the legacy election", "error", err)
		}
	}
	recordEnd(end, workErr)
	close(t.over)

	if errors.Is(lost, claim.ErrRewound) {
		return true, fmt.Errorf("election %s: %w", c.key, lost)
	}
	if last {
		return true, cmp.Or(workErr, lost)
	}
	return lost == nil && (end.cause == causeFinished || end.cause == causeFailed), workErr
}

// runWork returns once work has returned. Pulses go on meanwhile, so that work which is slow to
// stop does not overlap with a successor's.
func (t *Term) runWork(ctx context.Context, work Work) (ending, error) {
	workCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t.workCtx = workCtx
	returned := make(chan error, 1)
	go func() { returned <- work(workCtx, t) }()

	select {
	case err := <-returned:
		switch {
		case ctx.Err() != nil:
			return ending{cause: causeShutdown}, err
		case err != nil:
			return ending{cause: causeFailed}, err
		default:
			return ending{cause: causeFinished}, nil
		}
	case <-ctx.Done():
		return ending{cause: causeShutdown}, <-returned
	case successor := <-t.handovers:
		stop(ErrHandover)
		return ending{cause: causeHandover, successor: successor}, <-returned
	case <-t.guard.Hold.Context().Done():
		stop(t.Check())
		return ending{}, <-returned
	}
}

// writePulse writes one pulse.
func (t *Term) writePulse(ctx context.Context) error {
	return t.guard.Pulse(ctx, t.value, t.incumbent.pulse.length())
}

func (t *Term) trimHistory(ctx context.Context) {
	if t.record == nil {
		return
	}
	if deletion, due := record.Of(t.guard.Key).Excess(t.takeover); due {
		record.Send(ctx, t.guard.Store, deletion)
	}
}

// endOfRecord returns the write, if any, that records the end of the term. A paused process notices
// that end late, so it is never after the deadline.
func (t *Term) endOfRecord(why cause) []clientv3.Op {
	if t.record == nil {
		return nil
	}
	ended := *t.record
	ended.End, ended.Ended = record.Earlier(time.Now(), t.Deadline()), string(why)
	return []clientv3.Op{record.Of(t.guard.Key).Put(ended)}
}

// recordRevocation records when the term really ended. A revocation has already rewritten the record. If
// nothing has, the key was deleted or overwritten.
func (t *Term) recordRevocation(ctx context.Context) {
	if revoked := t.endOfRecord(record.Revoked); revoked != nil {
		rewritten := clientv3.Compare(clientv3.Version(string(revoked[0].KeyBytes())), ">", 1)
		record.Send(ctx, t.guard.Store, clientv3.OpTxn([]clientv3.Cmp{rewritten}, revoked, t.endOfRecord(record.Deleted)))
	}
}

func (t *Term) release(ctx context.Context, successor string, history []clientv3.Op) error {
	// After one term length a successor takes over anyway, so a later release is of no use.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(t.incumbent.pulse.length(), 5*time.Second))
	defer cancel()

	p := t.incumbent.released(successor, traceparent(ctx))
	t.mu.Lock()
	ops := append([]clientv3.Op{clientv3.OpPut(t.guard.Key, p.encode())}, t.releaseOps...)
	t.mu.Unlock()
	if err := t.guard.CheckOps(ops[1:]); err != nil {
		return fmt.Errorf("OnRelease: %w", err)
	}

	// The release changes what its own guard compares, so at most one copy is applied.
	var copies atomic.Int32
	resp, _, err := record.Along(history, func(history []clientv3.Op) (*clientv3.TxnResponse, error) {
		copies.Store(0)
		return store.HedgeWrite(ctx, t.guard.Store, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			copies.Add(1)
			return t.guard.Store.Txn(ctx, t.guard.Cmps, slices.Concat(ops, history), clientv3.OpGet(t.guard.Key))
		})
	})
	if err != nil || resp.Succeeded {
		return err
	}
	found := decodePulse(store.First(resp.Responses[0].GetResponseRange().Kvs))
	if !t.incumbent.releasedByOtherCopy(int(copies.Load()), found, time.Now().Before(t.Deadline())) {
		return claim.ErrRevoked
	}
	return nil
}

// Handover stops this term's work, waits for it, and releases the term to the candidate
// named successor, or to any other if that is empty. If the term is already over it fails
// with [ErrNotPrimary], and never touches a later one.
//
// It returns once the release is stored, or ctx ends; the handover goes on regardless. After any
// error but ErrNotPrimary, the release may or may not have been stored.
//
// The work itself may call it, with the work's context: the handover cancels that context, so the
// call returns early. The candidate keeps running, and may win again after one term length if
// nobody else has.
func (t *Term) Handover(ctx context.Context, successor string) error {
	if err := entry.CheckText("successor", successor); err != nil {
		return err
	}
	select {
	case t.handovers <- successor:
	case <-t.over:
		return ErrNotPrimary
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case <-t.over:
		return t.releaseErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
