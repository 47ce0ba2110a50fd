package telemetry_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/telemetry"
)

func start(t *testing.T) *telemetry.Telemetry {
	t.Helper()
	tel, err := telemetry.Start(t.Context(), telemetry.Config{Output: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tel.Close)
	return tel
}

func TestSpanIsInheritedThroughTheEnvironment(t *testing.T) {
	start(t)
	t.Setenv("TRACEPARENT", "nonsense")
	if got := trace.SpanContextFromContext(telemetry.Inherit(t.Context())); got.IsValid() {
		t.Errorf("inherited %v from nonsense", got)
	}
	ctx, span := otel.Tracer("test").Start(t.Context(), "parent")
	defer span.End()
	for _, setting := range telemetry.Environ(ctx) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	if got := trace.SpanContextFromContext(telemetry.Inherit(t.Context())); !got.Equal(span.SpanContext().WithRemote(true)) {
		t.Errorf("inherited %v, want %v", got, span.SpanContext())
	}
}

func TestRequestCarriesItsSpan(t *testing.T) {
	start(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", r.Header.Get("Traceparent"))
	}))
	defer server.Close()
	ctx, span := otel.Tracer("test").Start(t.Context(), "parent")
	defer span.End()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	resp, err := telemetry.Transport(server.Client().Transport).RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if seen := resp.Header.Get("Seen"); !strings.Contains(seen, span.SpanContext().SpanID().String()) || len(req.Header) > 0 {
		t.Errorf("the server saw %q, and the caller's request has %v", seen, req.Header)
	}
}

// This test would hang if ending a span waited for room in the queue, or if Close waited for the
// last export.
func TestCollectorThatNeverAnswersBlocksNothing(t *testing.T) {
	reached, release := make(chan struct{}, 100), make(chan struct{})
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		reached <- struct{}{}
		<-release
	}))
	defer collector.Close()
	defer close(release)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "36000000")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "36000000")
	tel := start(t)
	spans := func(n int) {
		for range n {
			_, span := otel.Tracer("test").Start(t.Context(), "step")
			span.End()
		}
	}
	spans(1000)
	<-reached
	spans(20000) // The queue holds 2048.
	tel.Close()
	if len(reached) > 0 {
		t.Error("the first export timed out, so the test proves nothing")
	}
}
