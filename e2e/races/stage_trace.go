package races

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/e2e/traces"
)

type facts = traces.Facts

// An expectation returns an error unless the race's trace shows something.
type expectation func(traces.Spans) error

// The ancestors of what the script itself calls, and of what a program does.
const (
	inScript  = "race > guarded > "
	inProgram = inScript + "process > "
)

func (s *stage) expect(path, what string, match func(traces.Spans, traces.Span) bool) {
	if s.guarded {
		s.expected = append(s.expected, func(all traces.Spans) error {
			if slices.ContainsFunc(all, func(span traces.Span) bool { return match(all, span) && all.Path(span) == path }) {
				return nil
			}
			return fmt.Errorf("the trace has no %s with %s", path, what)
		})
	}
}

// traced expects the guarded run's trace to have a span at path, with an event.
func (s *stage) traced(path, event string, want facts) {
	s.expect(path, fmt.Sprint(event, " ", want), func(_ traces.Spans, span traces.Span) bool { return span.Has(event, want) })
}

// linked expects a term of one holder to link to a span of another.
func (s *stage) linked(path, holder, formerSpan, former string) {
	s.expect(path, fmt.Sprintf("a link from %s to the %s of %s", holder, formerSpan, former), func(all traces.Spans, span traces.Span) bool {
		return span.Facts["holder"] == holder && slices.ContainsFunc(span.Links, func(id string) bool {
			return all.ByID(id).Name == formerSpan && all.ByID(id).Facts["holder"] == former
		})
	})
}

// note puts what the script saw or did on the run's span, for the report.
func (s *stage) note(kind, format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	trace.SpanFromContext(s.ctx).AddEvent(kind, trace.WithAttributes(attribute.String("text", text)))
	return text
}

// begin starts the report's drawing here, so that a slow set-up does not crowd out the race.
func (s *stage) begin() { trace.SpanFromContext(s.ctx).AddEvent("begin") }

// holds records a holder that has no spans of its own, until end is called or the run is over.
func (s *stage) holds(holder, name string) (end func()) {
	_, span := tracer.Start(s.ctx, "hold", trace.WithAttributes(attribute.String("holder", holder), attribute.String("key", name)))
	s.lab.Defer(func() { span.End() })
	return func() { span.End() }
}

// plainGet gives the usual read a span, so that its reader has a lane too.
func plainGet(ctx context.Context, etcd *clientv3.Client, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	ctx, span := tracer.Start(ctx, "get", trace.WithAttributes(attribute.String("key", key)))
	defer span.End()
	return etcd.Get(ctx, key, opts...)
}

// killPrimary first waits for the span in which it won, which would be lost otherwise.
func (s *stage) killPrimary(a actor) {
	s.until(a.Name+" has sent its spans", func() bool {
		return slices.ContainsFunc(s.traces.Spans(), func(span traces.Span) bool {
			return span.Facts.Include(facts{"holder": a.Name, "outcome": "won"}) && span.Parent == a.SpanID()
		})
	})
	a.Kill()
}

// succeeds expects a holder's term to expire, and another's to begin only after that.
func (s *stage) succeeds(holder, former string) {
	const terms = inProgram + "election.campaign > election.term"
	s.expect(terms, fmt.Sprintf("an end by expiry of %s, before %s won", former, holder), func(all traces.Spans, old traces.Span) bool {
		return old.Facts.Include(facts{"holder": former, "cause": "expired"}) && slices.ContainsFunc(all, func(next traces.Span) bool {
			return next.Facts.Include(facts{"holder": holder, "outcome": "won"}) && strings.HasPrefix(all.Path(next), inProgram) && next.End.After(old.End)
		})
	})
}

func check(expected []expectation, spans traces.Spans) (err error) {
	for _, e := range expected {
		err = errors.Join(err, e(spans))
	}
	return err
}
