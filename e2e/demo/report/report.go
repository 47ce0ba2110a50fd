// Package report draws the traces of races, with the code that draws the console's timeline.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/tools/console/timeline"
)

var (
	//go:embed report.html
	source string
	//go:embed report.css
	style string

	page = template.Must(template.New("page").Parse(source))
)

// Style returns what [Drawing] needs besides [timeline.Style].
func Style() string { return style }

// A section is one race, with its two runs.
type section struct {
	races.Race
	TraceID string
	Runs    []run
}

func newSection(r races.Result) section {
	race := races.Race{Name: r.Name}
	if known, err := races.Named(r.Name); err == nil {
		race = known[0]
	}
	return section{race, r.TraceID, newRuns(r)}
}

// Write writes a self-contained page. If rate has no samples, the page has no plot of the failover.
func Write(w io.Writer, results []races.Result, rate Rate) error {
	content := struct {
		Style template.CSS
		Rate  *plot
		Races []section
	}{Style: timeline.Style() + template.CSS(style), Rate: newPlot(rate)} //nolint:gosec // It is embedded.
	for _, r := range results {
		content.Races = append(content.Races, newSection(r))
	}
	return page.Execute(w, content)
}

// Drawing returns one race as a part of a page.
func Drawing(r races.Result) (template.HTML, error) {
	var text strings.Builder
	err := page.ExecuteTemplate(&text, "race", newSection(r))
	return template.HTML(text.String()), err //nolint:gosec // The template has escaped it.
}
