package candidate

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/tenure/tenure/libs/candidate"

var (
	tracer        = otel.Tracer(scope)
	leading, _    = otel.Meter(scope).Int64UpDownCounter("tenure.candidate.leading", metric.WithDescription("Terms whose work is running."))
	termsEnded, _ = otel.Meter(scope).Int64Counter("tenure.candidate.terms.ended", metric.WithDescription("Terms that ended, by cause."))
)

// The Lease has the W3C form, whichever propagator the program has chosen.
func traceparent(ctx context.Context) string {
	fields := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, fields)
	return fields["traceparent"]
}

func (t *tenancy) startSpan(ctx context.Context) (context.Context, trace.Span) {
	before := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": t.hold.predecessor})
	return tracer.Start(ctx, "candidate.term", trace.WithLinks(trace.LinkFromContext(before)), trace.WithAttributes(
		attribute.String("key", t.cfg.Namespace+"/"+t.cfg.Lease), attribute.String("holder", t.cfg.Name), attribute.String("token", string(t.term.token))))
}

func (t *tenancy) endSpan(ctx context.Context, span trace.Span, cause, workErr error) {
	word := "shutdown"
	switch {
	case errors.Is(cause, errExpired):
		word = "expired"
	case errors.Is(cause, errRevoked):
		word = "revoked"
	case errors.Is(cause, ErrPreferred):
		word = "preferred"
	case cause == nil && workErr != nil:
		word = "failed"
	case cause == nil:
		word = "finished"
	}
	facts := []any{"token", t.term.token, "cause", word}
	if workErr != nil && cause != nil && !errors.Is(workErr, context.Canceled) && !errors.Is(workErr, cause) {
		facts = append(facts, "error", workErr) // Run will not return it.
	}
	t.log.InfoContext(ctx, "term ended", facts...)
	termsEnded.Add(ctx, 1, metric.WithAttributes(attribute.String("cause", word)))
	span.SetAttributes(attribute.String("cause", word))
	// After a pause the term was over long before its process could notice.
	span.End(trace.WithTimestamp(slices.MinFunc([]time.Time{time.Now(), t.deadline()}, time.Time.Compare)))
}
