package election

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/internal/hold"
	"github.com/tenure/tenure/libs/claim/internal/record"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

var (
	tracer = otel.Tracer(store.Scope)

	termsHeld, _ = otel.Meter(store.Scope).Int64UpDownCounter("tenure.election.primary",
		metric.WithDescription("Terms that this process holds now."))
	termsEnded, _ = otel.Meter(store.Scope).Int64Counter("tenure.election.terms.ended",
		metric.WithDescription("Terms that ended, by cause."))
)

// A cause labels the end of a term. The labels for a lost term come from hold.CauseLabel.
type cause string

const (
	causeShutdown cause = "shutdown"
	causeHandover cause = "handover"
	causeFinished cause = "finished"
	causeFailed   cause = "failed"
	causeNoSpace  cause = "no_space"
)

func causeOfLoss(err error) cause {
	if errors.Is(err, rpctypes.ErrNoSpace) {
		return causeNoSpace
	}
	return cause(hold.CauseLabel(err))
}

func (c *Candidate) spanAttributes() trace.SpanStartEventOption {
	return trace.WithAttributes(attribute.String("key", c.key), attribute.String("holder", c.cfg.Name))
}

// traceparent encodes ctx's span, to be stored in a pulse. It always uses the W3C format, whichever
// propagator the program has chosen.
func traceparent(ctx context.Context) string {
	fields := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, fields)
	return fields["traceparent"]
}

func spanOf(p pulse) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": p.Trace}))
}

// recordRefusal traces and logs whom the candidate is waiting for, if that differs from last. It
// returns the value to pass as last in the next call.
func (c *Candidate) recordRefusal(ctx context.Context, last, seen pulse) pulse {
	if seen.Holder == "" { // The key was deleted, and its last holder may still serve.
		seen.Holder, seen.Token = last.Holder, last.Token
	}
	if seen.Holder != "" && (seen.Token != last.Token || seen.State != last.State) {
		trace.SpanFromContext(ctx).AddEvent("election.refused", trace.WithAttributes(attribute.String("holder", c.cfg.Name),
			attribute.String("held_by", seen.Holder), attribute.Int64("held_token", seen.Token), attribute.String("state", string(seen.State))))
		c.cfg.Logger.DebugContext(ctx, "standing by", "held_by", seen.Holder, "state", seen.State)
	}
	return seen
}

// recordStart reports the start of the term, and returns a function that reports its end.
func (t *Term) recordStart(ctx context.Context) (context.Context, func(ending, error)) {
	c, began := t.candidate, time.Now()
	ctx, span := tracer.Start(trace.ContextWithSpanContext(ctx, t.campaign), "election.term", c.spanAttributes(),
		trace.WithAttributes(attribute.Int64("token", t.guard.Token)))
	if before := t.predecessor; before.Holder != "" {
		span.AddLink(trace.Link{SpanContext: spanOf(before), Attributes: []attribute.KeyValue{
			attribute.String("holder", before.Holder), attribute.Int64("token", before.Token), attribute.Bool("released", before.State == released),
		}})
	}
	log := c.cfg.Logger.With("token", t.guard.Token)
	log.InfoContext(ctx, "term began")
	termsHeld.Add(ctx, 1)

	return ctx, func(end ending, workErr error) {
		label := attribute.String("cause", string(end.cause))
		termsHeld.Add(ctx, -1)
		termsEnded.Add(ctx, 1, metric.WithAttributes(label))
		span.SetAttributes(label)

		level := slog.LevelInfo
		attrs := []slog.Attr{slog.String("cause", string(end.cause)), slog.Duration("lasted", time.Since(began).Round(time.Millisecond))}
		if end.successor != "" {
			attrs = append(attrs, slog.String("successor", end.successor))
		}
		if end.err != nil {
			level, attrs = slog.LevelWarn, append(attrs, slog.String("error", end.err.Error()))
			span.SetStatus(codes.Error, end.err.Error())
		}
		// If the work failed by itself, Run returns its error, so do not log it here too.
		if workErr != nil && end.cause != causeFailed && !errors.Is(workErr, context.Canceled) && !errors.Is(workErr, ErrHandover) && !errors.Is(workErr, end.err) {
			attrs = append(attrs, slog.String("work_error", workErr.Error()))
		}
		log.LogAttrs(ctx, level, "term ended", attrs...)
		// End the span no later than the deadline: a paused process notices the end of its term
		// late.
		span.End(trace.WithTimestamp(record.Earlier(time.Now(), t.Deadline())))
	}
}
