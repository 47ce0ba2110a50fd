package races

import (
	"context"
	"fmt"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/e2e/harness/traces"
)

type attrs = traces.Attrs

// A traceCheck returns an error unless the race's trace shows what the script expects. The checks
// run at the end, when every process has sent its spans.
type traceCheck func(traces.Spans) error

// The path of a span (see [traces.Spans.Path]) starts with inScript if the script itself called a
// library, and with inProgram if a process made the span.
const (
	inScript  = "race > guarded > "
	inProgram = inScript + "process > "
)

// expectSpan expects the guarded run's trace to have a span at path that matches.
func (r *run) expectSpan(path, what string, match func(all traces.Spans, span traces.Span) bool) {
	r.checks = append(r.checks, func(all traces.Spans) error {
		if slices.ContainsFunc(all, func(span traces.Span) bool { return match(all, span) && all.Path(span) == path }) {
			return nil
		}
		return fmt.Errorf("the trace has no %s with %s", path, what)
	})
}

// expectEvent expects a span at path to have an event with the given attributes.
func (r *run) expectEvent(path, event string, want attrs) {
	r.expectSpan(path, fmt.Sprint(event, " ", want), func(_ traces.Spans, span traces.Span) bool { return span.Has(event, want) })
}

// expectLink expects the span of a holder's term, at path, to link to the former holder's term.
func (r *run) expectLink(path, holder, former string) {
	r.expectSpan(path, fmt.Sprintf("a link from %s to the term of %s", holder, former), func(all traces.Spans, term traces.Span) bool {
		return term.Attrs["holder"] == holder && slices.ContainsFunc(term.Links, func(id string) bool {
			return all.ByID(id).Name == term.Name && all.ByID(id).Attrs["holder"] == former
		})
	})
}

// expectExpiryBeforeWin expects the former primary's term to expire before its successor wins.
func (r *run) expectExpiryBeforeWin(former, successor string) {
	what := fmt.Sprintf("the term of %s expiring before %s won", former, successor)
	r.expectSpan(inProgram+"election.campaign > election.term", what, func(all traces.Spans, old traces.Span) bool {
		return old.Attrs.Include(attrs{"holder": former, "cause": "expired"}) && slices.ContainsFunc(all, func(next traces.Span) bool {
			return next.Attrs.Include(attrs{"holder": successor, "outcome": "won"}) && strings.HasPrefix(all.Path(next), inProgram) && next.End.After(old.End)
		})
	})
}

// note adds a numbered note to the report's drawing, and returns its text. The kind picks its colour.
func (r *run) note(kind, format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	trace.SpanFromContext(r.Ctx).AddEvent(kind, trace.WithAttributes(attribute.String("text", text)))
	return text
}

// startDrawing starts the report's drawing here, so that a slow set-up does not crowd out the race.
func (r *run) startDrawing() { trace.SpanFromContext(r.Ctx).AddEvent("begin") }

// drawHolder makes the report draw a holder that has no spans of its own, as holding a name until
// end is called or the run is over.
func (r *run) drawHolder(holder, name string) (end func()) {
	_, span := tracer.Start(r.Ctx, "hold", trace.WithAttributes(attribute.String("holder", holder), attribute.String("key", name)))
	end = func() { span.End() }
	r.Defer(end)
	return end
}

// plainGet is etcd's own Get with a span, so that the report draws the unguarded reader too.
func plainGet(ctx context.Context, etcd *clientv3.Client, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	ctx, span := tracer.Start(ctx, "get", trace.WithAttributes(attribute.String("key", key)))
	defer span.End()
	return etcd.Get(ctx, key, opts...)
}
