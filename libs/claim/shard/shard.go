package shard

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A Shard is one worker's tenure of one shard. It is safe for concurrent use.
type Shard struct {
	name  string
	guard store.Guard
	ctx   context.Context // the work's
	stop  context.CancelCauseFunc
	// record is the tenure's entry in the history.
	record record.Record
}

var _ claim.Hold = (*Shard)(nil)

// Name returns the shard's name.
func (s *Shard) Name() string { return s.name }

// Key returns the shard's key in etcd. It is unique among all fleets, so it can name a receiver's fence.
func (s *Shard) Key() string { return s.guard.Key }

// Token returns the tenure's token.
func (s *Shard) Token() claim.Token { return claim.Token(s.guard.Token) }

// Context returns the context that the shard's [Work] is given.
func (s *Shard) Context() context.Context { return s.ctx }

// Check returns nil if no successor can have started yet, and otherwise an error wrapping
// [claim.ErrLost]. It reads the clock, and makes no request.
func (s *Shard) Check() error { return s.guard.Hold.Check() }

// Deadline returns when the tenure ends unless another pulse is acknowledged. After a loss it no longer moves.
func (s *Shard) Deadline() time.Time { return s.guard.Hold.Deadline() }

// Txn starts a transaction that etcd runs only in this tenure. See [claim.Claim.Txn].
func (s *Shard) Txn(ctx context.Context) clientv3.Txn { return s.guard.Txn(ctx) }

// start runs the work of a tenure, and reports when it is over.
func (w *worker) start(ctx context.Context, t fleet.Tenure) {
	s := &Shard{name: t.Shard, record: recordOf(w.state.Slot(t.Shard), t.Token), guard: store.Guard{
		Store: w.store, Hold: w.hold.Child(), Key: w.keys.Shard(t.Shard), Holder: w.cfg.Name, Token: t.Token,
		Cmps: comparisons(w.term.ShardGuard(t.Shard, t.Token)),
	}}
	ctx, s.stop = context.WithCancelCause(ctx)
	context.AfterFunc(s.guard.Hold.Context(), func() { s.stop(s.Check()) })
	w.shards[t.Shard] = s
	w.tasks.Go(func() {
		ctx, recordEnd := w.recordStart(ctx, s)
		s.ctx = ctx
		w.keepWorking(ctx, s)
		// End the hold before the shard is released, because a successor then starts at once.
		lost := s.Check()
		s.guard.Hold.End(claim.ErrReleased)
		recordEnd(lost)
		w.events <- func() bool { return w.returned(ctx, s, lost) }
	})
}

// keepWorking returns once ctx has ended and the work has returned.
func (w *worker) keepWorking(ctx context.Context, s *Shard) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: 30 * time.Second, Multiplier: 2, RandomizationFactor: 0.2}
	for ctx.Err() == nil && s.Check() == nil {
		began := time.Now()
		err := w.work(ctx, s)
		if stopping := ctx.Err() != nil || s.Check() != nil; err == nil || stopping {
			if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, claim.ErrLost) {
				w.log.WarnContext(ctx, "the shard's work failed while it was stopping", "shard", s.name, "error", err)
			}
			break
		}
		if store.IsFinal(err) {
			w.events <- func() bool { return w.fail(err) }
			break
		}
		if time.Since(began) > pauses.MaxInterval {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		w.log.WarnContext(ctx, "the shard's work failed, and will be called again", "shard", s.name, "after", pause.Round(time.Millisecond), "error", err)
		_ = store.Sleep(ctx, pause) // The loop sees that ctx has ended.
	}
	<-ctx.Done()
}

func recordOf(slot fleet.Slot, token int64) record.Record {
	return record.Record{Holder: slot.Holder, Incarnation: slot.Worker, Token: token, Start: time.UnixMilli(slot.Began), Previous: slot.Previous}
}
