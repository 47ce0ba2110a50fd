// Package collector receives the spans of a test's processes.
package collector

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A Collector speaks OTLP over HTTP.
type Collector struct {
	mu    sync.Mutex
	spans map[string][]*tracepb.Span
}

// Start points the processes that the test starts at a new collector. It does that
// through the environment, so the test cannot be parallel.
func Start(tb testing.TB) *Collector {
	c := &Collector{spans: map[string][]*tracepb.Span{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var req collectorpb.ExportTraceServiceRequest
		if body, _ := io.ReadAll(r.Body); proto.Unmarshal(body, &req) != nil {
			tb.Error("the collector got a malformed request")
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, resource := range req.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					c.spans[span.GetName()] = append(c.spans[span.GetName()], span)
				}
			}
		}
	}))
	tb.Cleanup(server.Close)
	tb.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", server.URL)
	return c
}

// Named returns the spans so far that have a name.
func (c *Collector) Named(name string) []*tracepb.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans[name]
}
