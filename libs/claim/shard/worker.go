package shard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/fleet"
	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// A worker is the loop that carries out the plans of a [fleet.State].
type worker struct {
	cfg   Config
	keys  fleet.Keys
	work  Work
	store *store.Store
	log   *slog.Logger

	events chan event
	tasks  sync.WaitGroup
	epoch  atomic.Int64 // for the pulses

	// Only the loop uses these.
	state    *fleet.State
	term     fleet.Term
	hold     *hold.Hold // nil between terms
	shards   map[string]*Shard
	quitting error // the cause that the work is stopped with; nil until then
	err      error // what Run returns
	aborted  bool  // it sends nothing more
	warned   time.Time
}

// An event runs on the loop's goroutine, and reports whether the plan may have changed.
type event func() (matters bool)

func (w *worker) run(ctx context.Context) error {
	// The watch and the pulses outlive ctx, because shards stay held until their work has returned.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer w.tasks.Wait()
	defer stop()
	defer w.endTerm(background, claim.ErrReleased)
	defer context.AfterFunc(ctx, func() { w.send(background, func() bool { return w.quit(context.Cause(ctx)) }) })()
	w.tasks.Go(func() { w.follow(background) })
	shardsOwned.Add(ctx, 0)
	w.log.InfoContext(ctx, "joining the fleet")

	var leaveBy time.Time
	for {
		plan := w.step(background)
		if w.quitting != nil && len(w.shards) == 0 && leaveBy.IsZero() {
			// After one term length the others take over anyway, so a later release is of no use.
			leaveBy = time.Now().Add(min(w.cfg.Term, 5*time.Second))
		}
		switch {
		case plan.Exit:
			return w.err
		case !leaveBy.IsZero() && !time.Now().Before(leaveBy):
			w.log.WarnContext(ctx, "could not leave the fleet; the others wait for the term to expire")
			return w.err
		case plan.Acts():
		case !leaveBy.IsZero() && (plan.WakeAt.IsZero() || plan.WakeAt.After(leaveBy)):
			w.await(leaveBy)
		default:
			w.await(plan.WakeAt)
		}
	}
}

// await handles events until one matters and no other is waiting, or until a time that is not zero.
func (w *worker) await(until time.Time) {
	var timeout <-chan time.Time
	if !until.IsZero() {
		timeout = time.After(time.Until(until))
	}
	for matters := false; !matters; {
		select {
		case handle := <-w.events:
			matters = handle()
		case <-timeout:
			matters = true
		}
	}
	for range len(w.events) {
		(<-w.events)()
	}
}

// send passes an event to the loop, unless that has ended.
func (w *worker) send(background context.Context, e event) {
	select {
	case w.events <- e:
	case <-background.Done():
	}
}

func (w *worker) follow(ctx context.Context) {
	err := w.store.FollowBusyPrefix(ctx, w.keys.Prefix(), w.cfg.Term/3, func(changes []store.Event, revision int64) error {
		w.send(ctx, func() (matters bool) {
			if w.aborted {
				return false
			}
			now := time.Now()
			for _, change := range changes {
				changed, err := w.state.Observe(change.Key, change.KV, now)
				if err != nil {
					return w.abort(ctx, err)
				}
				matters = matters || changed
			}
			awaited, err := w.state.Reached(revision)
			if err != nil {
				return w.abort(ctx, err)
			}
			return matters || awaited
		})
		return nil
	})
	w.send(ctx, func() bool { return w.abort(ctx, err) })
}

// quit makes the worker leave cleanly.
func (w *worker) quit(cause error) bool {
	w.quitting = cmp.Or(w.quitting, cause)
	w.state.Quit()
	return true
}

// fail is quit with an error for Run to return.
func (w *worker) fail(err error) bool {
	w.err = cmp.Or(w.err, err)
	return w.quit(err)
}

// abort is fail for a worker that can no longer trust its view, or cannot write. It gives its shards up at once.
func (w *worker) abort(ctx context.Context, err error) bool {
	w.aborted = true
	if w.hold != nil {
		w.hold.Fail(err)
		w.endTerm(ctx, err)
	}
	return w.fail(err)
}

// step decides on a plan, and carries it out.
func (w *worker) step(ctx context.Context) fleet.Plan {
	w.endTermIfLost(ctx)
	if w.aborted {
		return fleet.Plan{Exit: len(w.shards) == 0}
	}
	now := time.Now()
	plan := w.state.Decide(now)
	w.state.Begin(plan, now)
	for _, name := range plan.Lose {
		w.shards[name].guard.Hold.End(claim.ErrRevoked)
	}
	if plan.EndTerm && w.quitting != nil && len(w.shards) == 0 {
		w.endTerm(ctx, claim.ErrReleased)
	} else if plan.EndTerm {
		w.endTerm(ctx, claim.ErrRevoked)
	}
	// Only now may a pulse vouch for the new view.
	w.epoch.Store(plan.Epoch)
	if plan.BeginTerm.ID != "" {
		w.beginTerm(ctx, plan.BeginTerm)
	}
	for _, tenure := range plan.Start {
		w.start(ctx, tenure)
	}
	w.stopInTurn(plan)
	if len(plan.Writes) > 0 {
		w.write(ctx, plan.Writes)
	}
	return plan
}

// A fleet moves about movesPerStep shards at a time. If hundreds stopped at once, each would stand still
// until etcd and every worker had dealt with them all. The steps never take longer than longestMove in all.
const (
	movesPerStep = 16
	moveStep     = 50 * time.Millisecond
	longestMove  = 2 * time.Second
)

// stopInTurn tells the work of shards to stop. It does not wait for any, so slow work delays no other shard.
func (w *worker) stopInTurn(plan fleet.Plan) {
	cause, inFleet := cmp.Or(w.quitting, ErrMoved), max(len(plan.Stop)*max(plan.Workers, 1), 1)
	perShard := min(moveStep/movesPerStep, longestMove/time.Duration(inFleet))
	for i, name := range plan.Stop {
		stop, turn := w.shards[name].stop, plan.Rank*len(plan.Stop)+i
		time.AfterFunc((time.Duration(turn) * perShard).Truncate(moveStep), func() { stop(cause) })
	}
}

func (w *worker) beginTerm(ctx context.Context, term fleet.Term) {
	held := hold.New(nil, term.SentAt, w.cfg.Term)
	w.term, w.hold = term, held
	w.log.InfoContext(ctx, "joined the fleet", "term", term.ID)
	w.tasks.Go(func() {
		held.Keep(func(ctx context.Context) error { return w.pulse(ctx, term) })
		w.send(ctx, func() bool { return true })
	})
}

// endTerm ends the term, if there is one. cause counts only if its hold has not ended already.
func (w *worker) endTerm(ctx context.Context, cause error) {
	if w.hold == nil {
		return
	}
	w.hold.End(cause)
	switch cause = w.hold.Check(); {
	case errors.Is(cause, claim.ErrReleased):
		w.log.InfoContext(ctx, "left the fleet", "term", w.term.ID)
	case errors.Is(cause, claim.ErrRewound):
		w.aborted = w.fail(cause)
	default:
		w.log.WarnContext(ctx, "lost all shards", "term", w.term.ID, "shards", len(w.shards), "cause", hold.CauseLabel(cause), "error", cause)
	}
	w.hold = nil
	w.state.TermEnded()
}

func (w *worker) endTermIfLost(ctx context.Context) {
	if w.hold != nil && w.hold.Check() != nil {
		w.endTerm(ctx, nil)
	}
}

// returned is the event of work that is over. lost is why its hold had ended by then, or nil.
func (w *worker) returned(ctx context.Context, s *Shard, lost error) bool {
	w.endTermIfLost(ctx)
	delete(w.shards, s.name)
	w.state.Returned(s.name)
	// Whoever has revoked the shard could not know whether its owner was still alive.
	if slot := w.state.Slot(s.name); lost != nil && slot.Token == s.guard.Token {
		ended := s.record
		ended.End, ended.Ended = record.Earlier(time.Now(), s.Deadline()), record.Revoked
		w.tasks.Go(func() { record.Send(ctx, w.store, w.keys.History(s.name).Put(ended)) })
	}
	return true
}
