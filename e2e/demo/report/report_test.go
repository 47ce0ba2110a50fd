package report_test

import (
	"html"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/demo/report"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/races"
)

// twoTerms returns a run in which the process called name leads from second 1 to second 5, and
// process b from the given second to second 9.
func twoTerms(name string, second int64) races.Result {
	span := func(id, parent, kind string, from, to int64, facts traces.Attrs) traces.Span {
		return traces.Span{ID: id, Parent: parent, Name: kind, Start: time.Unix(from, 0), End: time.Unix(to, 0), Attrs: facts}
	}
	spans := traces.Spans{
		span("side", "", "unguarded", 0, 10, nil),
		span("a", "side", "process", 0, 10, traces.Attrs{"name": name}), span("a1", "a", "election.term", 1, 5, traces.Attrs{"key": name}),
		span("b", "side", "process", 0, 10, traces.Attrs{"name": "b"}), span("b1", "b", "election.term", second, 9, traces.Attrs{"key": name}),
	}
	spans[0].Events = []traces.Event{{Name: "damage", Time: time.Unix(4, 0), Attrs: traces.Attrs{"text": name}}}
	spans[2].Events = []traces.Event{{Name: "guard.refused", Time: time.Unix(4, 0), Attrs: traces.Attrs{name: name}}}
	return races.Result{Name: name, Spans: spans, Guarded: races.Outcome{Failure: name}}
}

func draw(t *testing.T, result races.Result) string {
	drawing, err := report.Drawing(result)
	if err != nil {
		t.Fatal(err)
	}
	return string(drawing)
}

func TestOverlapIsDrawnOnlyForTermsThatOverlap(t *testing.T) {
	for second, want := range map[int64]int{3: 2, 5: 0} {
		// The overlap lasts 2 s of 10, which is 84.2 of the 421 units.
		drawing := draw(t, twoTerms("a", second))
		if got := strings.Count(drawing, `<rect class="overlap" x="251.3"`); got != want || strings.Count(drawing, `width="84.2"`) != want {
			t.Errorf("from second %d, %d overlaps are drawn, want %d:\n%s", second, got, want, drawing)
		}
	}
}

func TestWhatEndedBeforeTheRaceBeganIsLeftOut(t *testing.T) {
	result := twoTerms("a", 7)
	result.Spans[0].Events = []traces.Event{{Name: "begin", Time: time.Unix(6, 0)}}
	if drawing := draw(t, result); strings.Count(drawing, `<rect class="held`) != 1 || strings.Contains(drawing, "guard.refused") {
		t.Errorf("got:\n%s", drawing)
	}
}

func TestMarkupInNamesIsEscaped(t *testing.T) {
	const name = `"></title></svg><script>alert(1)</script>&`
	var page strings.Builder
	rate := report.Rate{Samples: []report.Sample{{At: time.Unix(0, 0)}, {At: time.Unix(1, 0), Count: 5}}, Faults: []report.Fault{{At: time.Unix(0, 5), Name: name}}}
	err := report.Write(&page, []races.Result{twoTerms(name, 3)}, rate)
	if text := page.String(); err != nil || strings.Contains(text, "<script") || !strings.Contains(text, "<polyline") || !strings.Contains(text, "<title>"+html.EscapeString(name)+"</title>") {
		t.Errorf("got %v, and:\n%s", err, &page)
	}
}
