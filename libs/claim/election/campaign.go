package election

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// campaign waits for a term. It fails only if ctx ends or etcd returns a permanent error.
func (c *Candidate) campaign(ctx context.Context) (*Term, error) {
	ctx, span := tracer.Start(ctx, "election.campaign", c.spanAttributes())
	defer span.End()
	c.cfg.Logger.InfoContext(ctx, "campaigning")

	var reported time.Time
	for pauses := store.NewBackoff(); ; {
		term, err := c.tryToWin(ctx)
		if err == nil {
			span.SetAttributes(attribute.String("outcome", "won"), attribute.Int64("token", int64(term.Token())))
			return term, nil
		}
		lapsed := errors.Is(err, claim.ErrExpired) || errors.Is(err, claim.ErrRevoked)
		if ctx.Err() != nil || errors.As(err, new(*HeldError)) || (!lapsed && !c.store.TransientOrFull(err)) {
			span.SetAttributes(attribute.String("outcome", "withdrew"))
			return nil, err
		}
		if time.Since(reported) > 10*time.Second {
			reported = time.Now()
			c.cfg.Logger.WarnContext(ctx, "the campaign has hit a temporary error; still trying", "error", err)
		}
		if err := store.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return nil, err
		}
	}
}

// tryToWin wins the legacy election, if there is one, and then the pulse.
func (c *Candidate) tryToWin(ctx context.Context) (*Term, error) {
	if c.cfg.Legacy == nil {
		return c.takeSeat(ctx, nil)
	}
	if err := c.awaitVacancy(ctx); err != nil {
		return nil, err
	}
	place, err := c.cfg.Legacy.win(ctx, c.store)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(place.Context(), func() { cancel(place.Check()) })()
	term, err := c.takeSeat(ctx, place)
	if err != nil {
		return nil, errors.Join(err, place.resign(ctx))
	}
	return term, nil
}

// awaitVacancy waits out a pulse that is missing or vacant. A candidate does that before it joins the legacy
// election, whose observers would otherwise be sent to it one term length before it serves.
func (c *Candidate) awaitVacancy(ctx context.Context) error {
	for ctx.Err() == nil {
		switch next, seen := c.decide(); {
		case next.verb == markVacant:
			if _, err := c.replace(ctx, seen.swapFor(next, ""), nil); err != nil {
				return err
			}
		case next.verb != wait, seen.pulse.State == held, seen.pulse.State == released:
			return nil
		default:
			c.awaitChange(ctx, next.delay)
		}
	}
	return context.Cause(ctx)
}

func (c *Candidate) awaitChange(ctx context.Context, limit time.Duration) {
	select {
	case <-c.changed:
	case <-time.After(limit):
	case <-ctx.Done():
	}
}

// takeSeat carries out the actions that [seat.decide] returns, until one of them wins a term.
func (c *Candidate) takeSeat(ctx context.Context, place *legacyPlace) (*Term, error) {
	var (
		reported    pulse
		claimHolder string
	)
	for ctx.Err() == nil {
		switch next, seen := c.decide(); next.verb {
		case wait:
			reported = c.recordRefusal(ctx, reported, seen.pulse)
			if seen.claimHolder != claimHolder && seen.claimHolder != "" {
				c.cfg.Logger.WarnContext(ctx, "a claim holds the election's key; there is no primary until it ends", "held_by", seen.claimHolder)
			}
			claimHolder = seen.claimHolder
			c.awaitChange(ctx, next.delay)
		case giveUp:
			if seen.claimHolder != "" {
				return nil, &HeldError{Primary{Name: seen.claimHolder, Token: claim.Token(seen.rev)}}
			}
			return nil, &HeldError{Primary{Name: seen.last.Holder, Address: seen.last.Address, Token: claim.Token(seen.last.Token)}}
		case markVacant, take:
			if term, err := c.writeSeat(ctx, place); term != nil || err != nil {
				return term, err
			}
		}
	}
	_, seen := c.decide()
	if w, ok := seen.withdrawal(context.Cause(ctx), traceparent(ctx)); ok {
		_, _ = c.replace(ctx, w, nil) // If this fails, a successor waits for one term length.
	}
	return nil, context.Cause(ctx)
}

// writeSeat makes the write that the seat decides on, and returns the term if that wins one. It
// decides again after it has waited for the client's other takeovers.
func (c *Candidate) writeSeat(ctx context.Context, place *legacyPlace) (term *Term, err error) {
	c.store.Takeover(ctx, c.cfg.Term, func() (sent bool) {
		next, seen := c.decide()
		switch w := seen.swapFor(next, traceparent(ctx)); next.verb {
		case markVacant:
			_, err = c.replace(ctx, w, nil)
		case take:
			term, err = c.take(ctx, w, seen, place)
		case wait, giveUp:
			return false
		}
		return true
	})
	return term, err
}

// take sends a takeover with its record. It returns no term if another write came first.
func (c *Candidate) take(ctx context.Context, w swap, seen seat, place *legacyPlace) (*Term, error) {
	begun := record.Record{
		Holder: w.pulse.Holder, Incarnation: w.pulse.Incarnation, Token: w.pulse.Token, Start: time.Now(), Previous: seen.previous(), Trace: record.TraceOf(ctx),
	}
	w.pulse.Began = begun.Start.UnixMilli()
	r, recorded, err := record.Along(record.Of(c.key).Begin(begun), func(history []clientv3.Op) (swapReply, error) { return c.replace(ctx, w, history) })
	if err != nil || !r.Succeeded {
		return nil, err
	}
	term := c.newTerm(incumbent{w.pulse}, r.sent, place)
	term.campaign, term.predecessor = trace.SpanContextFromContext(ctx), seen.pulse
	if recorded {
		term.record, term.takeover = &begun, r.TxnResponse
	} else {
		c.cfg.Logger.InfoContext(ctx, "etcd does not let this user write the election's history", "prefix", c.key+record.Suffix)
	}
	return term, term.Check()
}

// A swapReply is etcd's answer to a swap, and when the copy that it answers was sent.
type swapReply struct {
	*clientv3.TxnResponse
	kv   *mvccpb.KeyValue
	sent time.Time
}

// replace sends w together with the history's operations, and tells the seat what is then at the key.
//
// The write may be sent more than once. If the copy that is answered finds the pulse that another
// copy wrote, that does not count as a win, because the term's deadline needs the send time of the
// copy that was applied. The seat then sees its own pulse, and takes over from it without waiting.
func (c *Candidate) replace(ctx context.Context, w swap, history []clientv3.Op) (swapReply, error) {
	writeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.timeout)
	defer cancel()
	// A candidate that is shutting down waits up to a second more, because if it has won it must
	// release the term.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()

	value := w.pulse.encode()
	r, err := store.HedgeWrite(writeCtx, c.store, func(ctx context.Context) (r swapReply, err error) {
		// Read the clock first: a slow reply must not lengthen the term.
		r.sent = time.Now()
		r.TxnResponse, r.kv, err = c.store.WriteIf(ctx, w.when.cmps(c.key), c.key, append([]clientv3.Op{clientv3.OpPut(c.key, value)}, history...)...)
		return r, err
	})
	if err != nil {
		return r, err
	}
	if r.Succeeded {
		r.kv = &mvccpb.KeyValue{Value: []byte(value), ModRevision: r.Header.Revision}
	}
	c.observe(r.kv, r.Header.Revision)
	return r, nil
}

func (c *Candidate) newTerm(i incumbent, sent time.Time, place *legacyPlace) *Term {
	cmps := i.guard().cmps(c.key)
	var parent *hold.Hold
	if place != nil {
		parent, cmps = place.Hold, append(cmps, place.guard)
	}
	return &Term{
		candidate: c, incumbent: i, value: i.pulse.encode(), place: place, over: make(chan struct{}), handovers: make(chan string),
		guard: store.Guard{
			Store: c.store, Hold: hold.Start(parent, sent, i.schedule()),
			Key: c.key, Holder: i.pulse.Holder, Token: i.pulse.Token, Cmps: cmps,
		},
	}
}
