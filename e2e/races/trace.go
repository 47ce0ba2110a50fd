package races

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/e2e/harness/traces"
)

type attrs = traces.Attrs

// A traceCheck describes a span that the race's trace must have.
type traceCheck struct {
	path, what string
	match      func(all traces.Spans, span traces.Span) bool
}

// checkTrace runs at the end of a race, when every process has sent its spans.
func checkTrace(all traces.Spans, checks []traceCheck) (err error) {
	if len(checks) == 0 {
		return errors.New("the script expects nothing of its trace")
	}
	for _, c := range checks {
		if !slices.ContainsFunc(all, func(span traces.Span) bool { return c.match(all, span) && all.Path(span) == c.path }) {
			err = errors.Join(err, fmt.Errorf("the trace has no %s with %s", c.path, c.what))
		}
	}
	return err
}

// The path of a span (see [traces.Spans.Path]) starts with inScript if the script itself called a
// library, and with inProgram if a process made the span.
const (
	inScript  = "race > guarded > "
	inProgram = inScript + "process > "
)

// expectSpan expects the guarded run's trace to have a span at path that matches.
func (r *run) expectSpan(path, what string, match func(all traces.Spans, span traces.Span) bool) {
	r.outcome.checks = append(r.outcome.checks, traceCheck{path, what, match})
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

// note adds a numbered note to the run's timeline in the report, and returns its text. The kind is
// "step", "damage", "refused" or "safe", and picks the note's colour.
func (r *run) note(kind, format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	trace.SpanFromContext(r.Ctx).AddEvent(kind, trace.WithAttributes(attribute.String("text", text)))
	return text
}

// noteStep marks a step of the script on the timeline.
func (r *run) noteStep(format string, args ...any) { r.note("step", format, args...) }

// beginTimeline makes the timeline start now, so that a slow set-up does not take most of its width.
func (r *run) beginTimeline() { trace.SpanFromContext(r.Ctx).AddEvent("begin") }

// drawHolder draws a bar on the timeline for a holder that has no spans of its own. The bar shows
// it holding name from now until end is called or the run is over.
func (r *run) drawHolder(holder, name string) (end func()) {
	_, span := tracer.Start(r.Ctx, "hold", trace.WithAttributes(attribute.String("holder", holder), attribute.String("key", name)))
	end = func() { span.End() }
	r.Defer(end)
	return end
}
