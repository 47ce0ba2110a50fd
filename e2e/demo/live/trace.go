package live

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/harness/traces"
)

// serveTrace prints a trace that the demo has collected itself. It leaves any other to Jaeger.
func (d *demo) serveTrace(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	spans := d.runner.Spans().Trace(id)
	switch {
	case len(spans) == 0 && d.jaeger != "":
		http.Redirect(w, r, d.jaeger+"/trace/"+url.PathEscape(id), http.StatusFound)
	case len(spans) == 0:
		http.Error(w, "No span of this trace has been collected. On kind, the platform's traces need Jaeger.", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, "The spans of this trace that have ended. A term's span appears once that term is over.\n\n")
		for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b traces.Span) int { return a.Start.Compare(b.Start) }) {
			fmt.Fprintf(w, "%s  %s  %v  %v\n", s.Start.Format("15:04:05.000"), s.Name, s.End.Sub(s.Start).Round(time.Millisecond), s.Attrs)
			for _, e := range s.Events {
				fmt.Fprintf(w, "%s      %s  %v\n", e.Time.Format("15:04:05.000"), e.Name, e.Attrs)
			}
		}
	}
}
