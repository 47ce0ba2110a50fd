package protocol

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

var tracer = otel.Tracer("github.com/tenure/tenure/libs/sqlfence")

func (f *Fence) startSpan(ctx context.Context, name string) (context.Context, trace.Span) {
	return tracer.Start(ctx, name, trace.WithAttributes(attribute.String("key", f.name), attribute.Int64("token", f.token)))
}

func recordOutcome(span trace.Span, outcome string, err error) {
	var stale *StaleError
	switch {
	case errors.As(err, &stale):
		outcome = "stale"
		span.AddEvent("sqlfence.refused", trace.WithAttributes(attribute.Int64("token", stale.Token), attribute.Int64("newest_token", stale.Newest)))
	case err != nil:
		outcome = "failed"
		span.SetStatus(codes.Error, err.Error())
	}
	span.SetAttributes(attribute.String("outcome", outcome))
}
