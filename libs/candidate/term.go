package candidate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// The causes with which a work's context ends, beside that of Run's own.
var (
	// ErrLost means that a successor may start at any moment.
	ErrLost = errors.New("the term is over")
	// ErrPreferred means that another candidate is waiting for the work to stop.
	ErrPreferred = errors.New("another candidate is preferred")

	errExpired  = fmt.Errorf("%w: the Lease was not renewed in time", ErrLost)
	errRevoked  = fmt.Errorf("%w: %w", ErrLost, errTaken)
	errReleased = fmt.Errorf("%w: the Lease was released", ErrLost)
)

// A Token tells the terms of one Lease apart. It is a resourceVersion, so do not compare
// it as text or as a number.
type Token string

// Compare returns -1, 0 or +1 as t is of an earlier, the same or a later term than other.
// It fails if either is not a token.
func (t Token) Compare(other Token) (int, error) {
	return resourceversion.CompareResourceVersion(string(t), string(other))
}

// A Term is one process's time as the holder. It is safe for concurrent use.
type Term struct {
	token Token

	mu       sync.Mutex
	deadline time.Time
	lost     error
}

// Token returns the term's token.
func (t *Term) Token() Token { return t.token }

// Check returns nil if no successor can have started yet, and otherwise an error wrapping
// [ErrLost]. It reads the clock, so after a pause it knows before the context does.
func (t *Term) Check() error { return t.extend(time.Time{}, nil) }

// extend moves the deadline of a term that is not over, or ends it with a cause.
func (t *Term) extend(deadline time.Time, cause error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.lost != nil:
	case !time.Now().Before(t.deadline):
		t.lost = errExpired
	case cause != nil:
		t.lost = cause
	case deadline.After(t.deadline):
		t.deadline = deadline
	}
	return t.lost
}

type termKey struct{}

// TermFrom returns the term of a work's context, or nil.
func TermFrom(ctx context.Context) *Term {
	term, _ := ctx.Value(termKey{}).(*Term)
	return term
}

// A tenancy runs one term.
type tenancy struct {
	*Candidate
	hold *hold
	term *Term
}

func newTerm(c *Candidate, h *hold) *tenancy {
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
