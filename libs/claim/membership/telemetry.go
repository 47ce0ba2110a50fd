package membership

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

var tracer = otel.Tracer(store.Scope)

func endSpan(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}

// recordRefusal adds a span event for an unstarted or abandoned member. A join that identified
// members only by name would have mistaken that member for its own, or waited for it.
func (j *joiner) recordRefusal(ctx context.Context, heldBy, reason string, m Member) {
	trace.SpanFromContext(ctx).AddEvent("membership.refused", trace.WithAttributes(attribute.String("holder", j.cfg.Name),
		attribute.String("held_by", heldBy), attribute.String("reason", reason), attribute.Stringer("member", m.ID)))
}
