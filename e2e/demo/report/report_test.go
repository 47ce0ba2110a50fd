package report_test

import (
	"encoding/xml"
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

func TestOverlapIsDrawnOnlyForTermsThatOverlap(t *testing.T) {
	for second, want := range map[int64]int{3: 2, 5: 0} {
		var picture strings.Builder
		if err := report.WritePicture(&picture, twoTerms("a", second)); err != nil {
			t.Fatal(err)
		}
		// The overlap lasts 2 s of 10, which is 86 of the 430 pixels.
		if got := strings.Count(picture.String(), `<rect class="overlap" x="239.0"`); got != want || strings.Count(picture.String(), `width="86.0"`) != want {
			t.Errorf("from second %d, %d overlaps are drawn, want %d:\n%s", second, got, want, &picture)
		}
	}
}

func TestWhatEndedBeforeTheRaceBeganIsLeftOut(t *testing.T) {
	result := twoTerms("a", 7)
	result.Spans[0].Events = []traces.Event{{Name: "begin", Time: time.Unix(6, 0)}}
	var picture strings.Builder
	err := report.WritePicture(&picture, result)
	if err != nil || strings.Count(picture.String(), `<rect class="hold`) != 1 || strings.Contains(picture.String(), "guard.refused") {
		t.Errorf("got %v, and:\n%s", err, &picture)
	}
}

func TestMarkupInNamesIsEscaped(t *testing.T) {
	const name = `"></title></svg><script>alert(1)</script>&`
	result := twoTerms(name, 3)
	var page, picture strings.Builder
	rate := report.Rate{Samples: []report.Sample{{At: time.Unix(0, 0)}, {At: time.Unix(1, 0), Count: 5}}, Faults: []report.Fault{{At: time.Unix(0, 5), Name: name}}}
	if err := report.Write(&page, []races.Result{result}, rate); err != nil || strings.Contains(page.String(), "<script") || !strings.Contains(page.String(), "<polyline") {
		t.Errorf("got %v, and:\n%s", err, &page)
	}
	var drawing struct {
		Texts []string `xml:"g>text"`
	}
	if err := report.WritePicture(&picture, result); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal([]byte(picture.String()), &drawing); err != nil || !strings.Contains(strings.Join(drawing.Texts, "\n"), "\n"+name+"\n") {
		t.Errorf("got %v, and the texts %q", err, drawing.Texts)
	}
}
