// Package report draws the traces of races as a self-contained HTML page.
package report

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/tenure/tenure/e2e/races"
)

//go:embed report.html
var source string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"add": func(a, b float64) float64 { return a + b }}).Parse(source))

// Write writes the page. If rate has no samples, the page has no plot of the failover.
func Write(w io.Writer, results []races.Result, rate Rate) error {
	type section struct {
		races.Race
		TraceID string
		Chart   chart
	}
	content := struct {
		Rate  *plot
		Races []section
	}{Rate: newPlot(rate)}
	for _, r := range results {
		race := races.Race{Name: r.Name}
		if known, err := races.Named(r.Name); err == nil {
			race = known[0]
		}
		content.Races = append(content.Races, section{race, r.TraceID, newChart(r)})
	}
	return page.Execute(w, content)
}

// WritePicture writes one race's drawing as an SVG file.
func WritePicture(w io.Writer, r races.Result) error {
	return page.ExecuteTemplate(w, "chart", newChart(r))
}
