package candidate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A tenancy runs one term.
type tenancy struct {
	*Candidate
	hold *hold
	term *Term
}

func newTenancy(c *Candidate, h *hold) *tenancy {
	t := &tenancy{c, h, &Term{token: Token(h.lease.ResourceVersion)}}
	t.term.deadline = t.deadline()
	return t
}

func (t *tenancy) deadline() time.Time { return t.hold.sent.Add(t.cfg.LeaseDuration * 2 / 3) }

// serve runs work for the length of the term. If done, Run is to return err.
func (t *tenancy) serve(ctx context.Context, changes mailbox[*coordinationv1.Lease], work Work) (done bool, err error) {
	ctx, span := t.startSpan(ctx)
	workCtx, stopWork := context.WithCancelCause(context.WithValue(ctx, termKey{}, t.term))
	defer stopWork(nil)
	wait := max(time.Until(t.hold.clear), 0)
	t.log.InfoContext(ctx, "accepted", "token", t.term.token, "wait", wait.Round(time.Millisecond))

	// Renewals go on until the work has returned, so that work which is slow to stop does not
	// overlap with a successor's.
	var keeper sync.WaitGroup
	keepCtx, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	t.heed(stopWork)
	keeper.Go(func() { t.keep(keepCtx, changes, stopWork) })
	select {
	case <-time.After(wait):
	case <-workCtx.Done():
	}
	if workCtx.Err() == nil && t.term.Check() == nil {
		t.log.InfoContext(ctx, "term began", "token", t.term.token)
		leading.Add(ctx, 1)
		err = work(workCtx, t.term)
		leading.Add(ctx, -1)
	}
	cause := context.Cause(workCtx)
	stopKeeping()
	keeper.Wait()

	// End the term here before the server hears of it: a successor starts at once.
	if lost := t.term.extend(time.Time{}, errReleased); !errors.Is(lost, errReleased) {
		cause = lost
	}
	// A term that only expired stays in the Lease, so that it can be taken up again.
	if !errors.Is(cause, errRevoked) && (!errors.Is(cause, errExpired) || ctx.Err() != nil) {
		if err := t.release(ctx, t.hold); err != nil && !errors.Is(err, errTaken) {
			t.log.WarnContext(ctx, "Lease not released; a successor waits for it to expire", "error", err)
		}
	}
	t.endSpan(ctx, span, cause, err)
	if cause != nil {
		return ctx.Err() != nil, nil
	}
	return true, err
}

// heed stops the work if the Lease prefers another.
func (t *tenancy) heed(stopWork context.CancelCauseFunc) {
	if preferred := v1alpha1.PreferredHolder(t.hold.lease); preferred != "" && preferred != t.cfg.Name {
		stopWork(fmt.Errorf("%w: %s", ErrPreferred, preferred))
	}
}

// keep renews the Lease and follows it, until ctx or the term ends.
func (t *tenancy) keep(ctx context.Context, changes mailbox[*coordinationv1.Lease], stopWork context.CancelCauseFunc) {
	due, pauses := t.hold.sent.Add(t.renewInterval()), t.pauses()
	for ctx.Err() == nil {
		if err := t.term.Check(); err != nil {
			stopWork(err)
			return
		}
		select {
		case <-time.After(min(time.Until(due), time.Until(t.deadline()))):
		case lease := <-changes:
			// The watch may be behind our own writes. Whatever else is odd, a renewal finds out.
			if lease != nil {
				if order, err := Token(lease.ResourceVersion).Compare(Token(t.hold.lease.ResourceVersion)); err == nil && order <= 0 {
					continue
				}
			}
			if t.hold.owns(lease) {
				t.hold.lease = lease
				t.heed(stopWork)
				continue
			}
		case <-ctx.Done():
			return
		}

		tryCtx, cancel := context.WithDeadline(ctx, t.deadline())
		err := t.renew(tryCtx, t.hold)
		cancel()
		switch {
		case err == nil:
			_ = t.term.extend(t.deadline(), nil) // The next turn sees if it came too late.
			due, pauses = t.hold.sent.Add(t.renewInterval()), t.pauses()
			t.heed(stopWork)
		case errors.Is(err, errTaken):
			_ = t.term.extend(time.Time{}, errRevoked)
		case ctx.Err() == nil:
			due = time.Now().Add(pauses.Step())
			t.log.WarnContext(ctx, "Lease not renewed", "error", err)
		}
	}
}
