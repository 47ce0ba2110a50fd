package candidate

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/internal/admission"
	"github.com/tenure/tenure/libs/candidate/internal/elector"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A loop carries out the actions of an [elector.State], and reports events to it. It decides
// nothing itself. One goroutine uses it.
type loop struct {
	*Candidate
	state   elector.State
	account string // empty unless the work names its term

	shutdown      <-chan struct{} // nil once the state knows of the shutdown
	changes       mailbox[*coordinationv1.Lease]
	replies       chan elector.Reply
	cancelRequest context.CancelFunc
	workStarts    chan *activeTerm
	workResults   chan error // closed without a result if the work panics, or does not stop

	active *activeTerm // nil between terms
}

// An activeTerm is what the loop keeps for one term.
type activeTerm struct {
	*Term
	span     trace.Span
	ctx      context.Context // Run's context, with the span
	workCtx  context.Context
	stopWork context.CancelCauseFunc
	workErr  error
}

// campaign takes part in the election until ctx ends or work returns without being told to. It
// waits for the work on the caller's goroutine, and runs the loop on another.
func (c *Candidate) campaign(ctx context.Context, account string, changes mailbox[*coordinationv1.Lease], work Work) error {
	c.log.InfoContext(ctx, "campaigning")
	l := &loop{
		Candidate: c, account: account, state: elector.New(c.cfg.Name, rand.Text(), c.timing), shutdown: ctx.Done(), changes: changes,
		replies: make(chan elector.Reply, 1), workStarts: make(chan *activeTerm, 1), workResults: make(chan error, 1),
	}
	var err error
	go func() {
		defer close(l.workStarts)
		err = l.run(ctx)
	}()
	abandon := sync.OnceFunc(func() { close(l.workResults) })
	defer abandon() // in case work panics
	for t := range l.workStarts {
		c.log.InfoContext(t.ctx, "term began", "token", t.token)
		abandoned, workErr := c.runWork(t, work)
		if abandoned {
			abandon()
			<-l.workStarts // The loop has stopped renewing.
			return workErr
		}
		l.workResults <- workErr
	}
	return err
}

func (l *loop) run(ctx context.Context) error {
	var workErr error
	for {
		var a elector.Action
		l.update(ctx, func(now time.Time) {
			a = l.state.Decide(now)
			l.state.Start(a, now)
		})
		switch a.Verb {
		case elector.Wait:
			if abandoned := l.wait(ctx, a); abandoned {
				l.reportTerm(l.active, elector.Failed)
				return nil
			}
		case elector.Read, elector.Accept, elector.Renew, elector.Release:
			l.send(l.withTermSpan(ctx), a)
		case elector.Cancel:
			l.cancelRequest()
		case elector.BeginTerm:
			l.beginTerm(ctx, a)
		case elector.StartWork:
			l.workStarts <- l.active
		case elector.StopWork:
			l.active.stopWork(stopCause(ctx, a))
		case elector.EndTerm: // update has already passed this on to the Term.
		case elector.ReportTerm:
			l.reportTerm(l.active, a.Cause)
			l.active.stopWork(nil)
			l.active, workErr = nil, l.active.workErr
		case elector.Exit:
			if a.Cause == elector.Failed {
				return workErr
			}
			return nil
		}
	}
}

// update changes the state, and passes the result on to the Term.
func (l *loop) update(ctx context.Context, change func(now time.Time)) {
	// Note a shutdown first: it cancels the work's context directly, so it may be why the work
	// has returned.
	if ctx.Err() != nil {
		l.state.ShutDown()
		l.shutdown = nil
	}
	if l.active == nil {
		change(time.Now())
		return
	}
	// Read the clock under the Term's lock, so that a renewal cannot extend a term that Check has
	// already reported as over.
	l.active.mu.Lock()
	defer l.active.mu.Unlock()
	change(time.Now())
	l.active.state = l.state.Term()
}

func (l *loop) wait(ctx context.Context, a elector.Action) (workAbandoned bool) {
	var (
		timeout        <-chan time.Time
		changes, reads mailbox[*coordinationv1.Lease]
	)
	if !a.Until.IsZero() {
		timeout = time.After(time.Until(a.Until))
	}
	if a.Watch {
		if changes = l.changes; l.active != nil {
			reads = l.active.reads
		}
	}
	select {
	case <-timeout:
	case <-l.shutdown:
	case lease := <-changes:
		l.update(ctx, func(now time.Time) { l.state.Watched(lease, now) })
	case lease := <-reads:
		l.update(ctx, func(now time.Time) { l.state.Watched(lease, now) })
	case err, returned := <-l.workResults:
		if !returned {
			return true
		}
		l.active.workErr = err
		l.update(ctx, func(time.Time) { l.state.WorkReturned(err) })
	case reply := <-l.replies:
		var warning string
		l.update(ctx, func(now time.Time) { warning = l.state.Replied(reply, now) })
		if warning != "" {
			l.log.WarnContext(l.withTermSpan(ctx), warning, "error", reply.Err)
		}
	}
	return false
}

// withTermSpan returns ctx, with the term's span if there is a term.
func (l *loop) withTermSpan(ctx context.Context) context.Context {
	if l.active == nil {
		return ctx
	}
	return l.active.ctx
}

// send makes a request in the background. The end of ctx does not cancel it.
func (l *loop) send(ctx context.Context, a elector.Action) {
	if span := traceparent(ctx); a.Verb == elector.Release && span != "" {
		metav1.SetMetaDataAnnotation(&a.Lease.ObjectMeta, v1alpha1.TraceAnnotation, span)
	}
	if a.Verb == elector.Release {
		metav1.SetMetaDataAnnotation(&a.Lease.ObjectMeta, v1alpha1.EndedAnnotation, string(withdrawalCause(l.active.ctx, a.Cause)))
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), a.Until)
	l.cancelRequest = cancel
	go func() {
		reply := elector.Reply{Random: mathrand.Float64()} //nolint:gosec // It only jitters a delay.
		if a.Verb == elector.Read {
			reply.Lease, reply.Err = l.read(ctx)
		} else {
			reply.Lease, reply.Err = l.leases.Update(ctx, a.Lease, metav1.UpdateOptions{})
		}
		cancel()
		l.replies <- reply
	}()
}

func (l *loop) beginTerm(ctx context.Context, a elector.Action) {
	term := l.state.Term()
	t := &activeTerm{Term: &Term{
		token: Token(term.Token), state: term,
		account: l.account, name: admission.TermOf(a.Lease), refused: make(chan struct{}, 1), reads: make(mailbox[*coordinationv1.Lease], 1),
	}}
	t.ctx, t.span = l.startSpan(ctx, t.token, a.PredecessorTrace)
	t.workCtx, t.stopWork = context.WithCancelCause(context.WithValue(t.ctx, termKey{}, t.Term))
	l.active = t
	l.log.InfoContext(t.ctx, "accepted", "token", t.token, "wait", max(time.Until(a.Until), 0).Round(time.Millisecond))
}

// stopCause returns the error with which a StopWork action ends the work's context.
func stopCause(ctx context.Context, a elector.Action) error {
	switch a.Cause {
	case elector.Preferred:
		return fmt.Errorf("%w: %s", ErrPreferred, a.Preferred)
	case elector.Shutdown:
		return context.Cause(ctx)
	default:
		return lostErrors[a.Cause]
	}
}
