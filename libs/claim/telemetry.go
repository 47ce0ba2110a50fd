package claim

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

var (
	tracer = otel.Tracer(store.Scope)

	acquisitions, _ = otel.Meter(store.Scope).Int64Counter("tenure.claim.acquisitions",
		metric.WithDescription("Calls that acquire a claim, by outcome."))
	claimsEnded, _ = otel.Meter(store.Scope).Int64Counter("tenure.claim.ended",
		metric.WithDescription("Claims that ended, by cause."))
)

func recordAcquire(ctx context.Context, span trace.Span, c *Claim, err error) {
	outcome := attribute.String("outcome", "acquired")
	switch {
	case err == nil:
		span.SetAttributes(attribute.Int64("token", int64(c.Token())))
	case errors.As(err, new(*HeldError)):
		outcome = attribute.String("outcome", "held")
	default:
		outcome = attribute.String("outcome", "failed")
		span.SetStatus(codes.Error, err.Error())
	}
	acquisitions.Add(ctx, 1, metric.WithAttributes(outcome))
	span.SetAttributes(outcome)
	span.End()
}

func (a *attempt) recordRefusal(ctx context.Context, found Entry) {
	trace.SpanFromContext(ctx).AddEvent("claim.refused", trace.WithAttributes(attribute.String("holder", a.holder.cfg.Name),
		attribute.String("held_by", found.Holder), attribute.Int64("held_token", int64(found.Token))))
}

func (a *attempt) recordPassOver(ctx context.Context, place string) {
	trace.SpanFromContext(ctx).AddEvent("claim.passed_over", trace.WithAttributes(attribute.String("place", place)))
	a.holder.cfg.Logger.WarnContext(ctx, "passed over a waiter that did not take its turn", "key", a.key, "place", place)
}

func (c *Claim) recordEnd(ctx context.Context, cause error) {
	label := hold.CauseLabel(cause)
	claimsEnded.Add(ctx, 1, metric.WithAttributes(attribute.String("cause", label)))
	if !errors.Is(cause, ErrReleased) {
		c.holder.cfg.Logger.WarnContext(ctx, "claim lost",
			"key", c.Key(), "token", c.guard.Token, "cause", label, "error", cause)
	}
}
