package candidate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/candidate/internal/elector"
	"github.com/tenure/tenure/libs/candidate/internal/series"
)

var tracer = otel.Tracer(series.Scope)

// withdrawalCause tells a replica that is not ready from one that is shutting down. To the elector, both
// are the end of ctx.
func withdrawalCause(ctx context.Context, cause elector.Cause) elector.Cause {
	if cause == elector.Shutdown && errors.Is(context.Cause(ctx), ErrNotReady) {
		return "unready"
	}
	return cause
}

// traceparent returns ctx's span in the W3C format, which the Lease uses whichever propagator the
// program has configured.
func traceparent(ctx context.Context) string {
	fields := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, fields)
	return fields["traceparent"]
}

// startSpan starts a term's span, with a link to the span of the term that released the Lease.
func (c *Candidate) startSpan(ctx context.Context, token Token, predecessor string) (context.Context, trace.Span) {
	before := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": predecessor})
	return tracer.Start(ctx, "candidate.term", trace.WithLinks(trace.LinkFromContext(before)), trace.WithAttributes(
		attribute.String("key", c.cfg.Namespace+"/"+c.cfg.Lease), attribute.String("holder", c.cfg.Name), attribute.String("token", string(token))))
}

// reportTerm logs and counts a term that has ended, and ends its span.
func (c *Candidate) reportTerm(t *activeTerm, cause elector.Cause) {
	cause = withdrawalCause(t.ctx, cause)
	facts := []any{"token", t.token, "cause", string(cause)}
	// Run does not return the error of work that was stopped. Log it, unless it only repeats the
	// reason for the stop.
	why := cmp.Or(lostErrors[cause], context.Cause(t.workCtx))
	if err := t.workErr; err != nil && cause != elector.Failed && !errors.Is(err, context.Canceled) && !errors.Is(err, why) {
		facts = append(facts, "error", err)
	}
	c.log.InfoContext(t.ctx, "term ended", facts...)
	series.TermsEnded.Count(t.ctx, string(cause))
	t.span.SetAttributes(attribute.String("cause", string(cause)))
	// If the process was paused, the term ended at its deadline, long before the process noticed.
	t.span.End(trace.WithTimestamp(slices.MinFunc([]time.Time{time.Now(), t.state.Deadline}, time.Time.Compare)))
}
