package races

import (
	"errors"
	"fmt"
	"slices"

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

func check(expected []expectation, spans traces.Spans) (err error) {
	for _, e := range expected {
		err = errors.Join(err, e(spans))
	}
	return err
}
