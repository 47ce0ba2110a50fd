//go:build postgres

package sqlfence_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// The recorder adds each span of a context with a spanLog to that log, as one line.
type (
	recorder struct{ noop.TracerProvider }
	tracer   struct{ noop.Tracer }
	spanLog  struct{}
	span     struct {
		noop.Span
		line string
		log  *[]string
	}
)

func init() { otel.SetTracerProvider(recorder{}) }

func (recorder) Tracer(string, ...trace.TracerOption) trace.Tracer { return tracer{} }

func (tracer) Start(ctx context.Context, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	log, ok := ctx.Value(spanLog{}).(*[]string)
	if !ok {
		return ctx, noop.Span{}
	}
	s, cfg := &span{line: name, log: log}, trace.NewSpanStartConfig(opts...)
	s.SetAttributes(cfg.Attributes()...)
	return trace.ContextWithSpan(ctx, s), s
}

func (s *span) SetAttributes(attributes ...attribute.KeyValue) {
	for _, a := range attributes {
		s.line += fmt.Sprintf(" %s=%v", a.Key, a.Value.AsInterface())
	}
}

func (s *span) AddEvent(name string, opts ...trace.EventOption) {
	s.line += " " + name
	cfg := trace.NewEventConfig(opts...)
	s.SetAttributes(cfg.Attributes()...)
}

func (s *span) End(...trace.SpanEndOption) { *s.log = append(*s.log, s.line) }

func TestSpansSayWhatWasDecided(t *testing.T) {
	eachDriver(t, func(b *bed) {
		var got []string
		b.ctx = context.WithValue(b.ctx, spanLog{}, &got)
		p := b.pool(1)
		former := b.raise(p, "a", 1)
		b.must(former.write())
		b.raise(p, "a", 2)
		b.wantStale(former.write(), 1, 2)
		if want := []string{
			"sqlfence.raise key=a token=1 outcome=raised",
			"sqlfence.transaction key=a token=1 outcome=committed",
			"sqlfence.raise key=a token=2 outcome=raised",
			"sqlfence.transaction key=a token=1 sqlfence.refused token=1 newest_token=2 outcome=stale",
		}; !slices.Equal(got, want) {
			b.Fatalf("got %q, want %q", got, want)
		}
	})
}
