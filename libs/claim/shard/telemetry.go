package shard

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

var (
	tracer = otel.Tracer(store.Scope)

	shardsOwned, _ = otel.Meter(store.Scope).Int64UpDownCounter("tenure.shard.owned",
		metric.WithDescription("Shards that this process owns now."))
	tenuresEnded, _ = otel.Meter(store.Scope).Int64Counter("tenure.shard.ended",
		metric.WithDescription("Tenures of shards that ended, by cause."))
)

// These label a tenure that was released. The labels for a lost one come from hold.CauseLabel.
const (
	causeMoved    = "moved"
	causeShutdown = "shutdown"
)

// recordStart reports the start of a tenure, and returns a function that reports its end. It logs at the
// debug level, because a worker can have thousands.
func (w *worker) recordStart(ctx context.Context, s *Shard) (context.Context, func(lost error)) {
	ctx, span := tracer.Start(ctx, "shard.tenure", trace.WithAttributes(
		attribute.String("key", s.Key()), attribute.String("holder", w.cfg.Name), attribute.Int64("token", s.guard.Token)))
	w.log.DebugContext(ctx, "shard taken", "shard", s.name, "token", s.guard.Token)
	shardsOwned.Add(ctx, 1)
	return ctx, func(lost error) {
		cause := causeShutdown
		if lost != nil {
			cause = hold.CauseLabel(lost)
			span.SetStatus(codes.Error, lost.Error())
		} else if errors.Is(context.Cause(ctx), ErrMoved) {
			cause = causeMoved
		}
		shardsOwned.Add(ctx, -1)
		tenuresEnded.Add(ctx, 1, metric.WithAttributes(attribute.String("cause", cause)))
		span.SetAttributes(attribute.String("cause", cause))
		w.log.LogAttrs(ctx, slog.LevelDebug, "shard ended", slog.String("shard", s.name), slog.Int64("token", s.guard.Token), slog.String("cause", cause))
		// A paused process notices the end late.
		span.End(trace.WithTimestamp(record.Earlier(time.Now(), s.Deadline())))
	}
}
