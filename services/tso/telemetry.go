package tso

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/election"
)

var (
	meter = otel.Meter("github.com/tenure/tenure/services/tso")

	// The hot path does only an atomic add. The counters are read when metrics are scraped.
	timestampsIssued, rateLimitWaits atomic.Int64

	_, _ = meter.Int64ObservableCounter("tenure.tso.timestamps",
		metric.WithDescription("Timestamps issued."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(timestampsIssued.Load())
			return nil
		}))
	_, _ = meter.Int64ObservableCounter("tenure.tso.rate_limit.waits",
		metric.WithDescription("Times that a request waited because timestamps were being used up faster than time passes."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(rateLimitWaits.Load())
			return nil
		}))
	saves, _ = meter.Int64Counter("tenure.tso.bound.saves",
		metric.WithDescription("Saves of the upper bound, by outcome."))
)

// save raises the stored bound, and counts the outcome.
func (s *service) save(ctx context.Context, term *election.Term, to tso.Timestamp) error {
	err := s.bound.raise(ctx, term.Txn, to)
	outcome := "saved"
	if err != nil {
		outcome = "failed"
	}
	saves.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", outcome)))
	return err
}
