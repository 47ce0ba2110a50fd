// Package traces receives the spans of a race's or a test's processes, and searches them.
package traces

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// EndpointVariable tells a program where to send its spans.
const EndpointVariable = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"

// A Collector speaks OTLP over HTTP, and keeps every span in memory.
type Collector struct {
	// URL is the value for EndpointVariable.
	URL string

	server  *http.Server
	serving sync.WaitGroup
	own     *trace.TracerProvider

	mu      sync.Mutex
	batches []*tracepb.ResourceSpans
	spans   Spans
}

// Listen starts a collector at host:port.
func Listen(ctx context.Context, address string) (*Collector, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Collector{URL: "http://" + listener.Addr().String() + "/v1/traces"}
	c.server = &http.Server{Handler: http.HandlerFunc(c.receive), ReadHeaderTimeout: time.Minute}
	c.serving.Go(func() { _ = c.server.Serve(listener) })
	return c, nil
}

// Start points the processes that a test starts at a new collector. It does that through
// the environment, so the test cannot be parallel.
func Start(tb testing.TB) *Collector {
	c, err := Listen(tb.Context(), "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(c.Close)
	tb.Setenv(EndpointVariable, c.URL)
	return c
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) {
	var req collectorpb.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &req) != nil {
		http.Error(w, "not OTLP in uncompressed protobuf", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, batch := range req.GetResourceSpans() {
		c.batches, c.spans = append(c.batches, batch), append(c.spans, decode(batch)...)
	}
}

// CollectOwn sends this process's own spans to the collector too, each as it ends. Call it once in
// a process, because a library's tracer stays with the first tracer provider that was set.
func (c *Collector) CollectOwn(ctx context.Context, service string) error {
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(c.URL),
		otlptracehttp.WithCompression(otlptracehttp.NoCompression), otlptracehttp.WithTLSClientConfig(nil))
	if err != nil {
		return err
	}
	otel.SetTextMapPropagator(propagation.TraceContext{})
	c.own = trace.NewTracerProvider(trace.WithSyncer(exporter), trace.WithSampler(trace.AlwaysSample()),
		trace.WithResource(resource.NewSchemaless(attribute.String("service.name", service))))
	otel.SetTracerProvider(c.own)
	return nil
}

// Spans returns the spans so far, in the order that they arrived.
func (c *Collector) Spans() Spans {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.spans)
}

// Named returns the spans so far that have the given name.
func (c *Collector) Named(name string) Spans {
	return slices.DeleteFunc(slices.Clone(c.Spans()), func(s Span) bool { return s.Name != name })
}

// Forward sends all spans so far over HTTP to the collector that the OTEL_* variables name.
func (c *Collector) Forward(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	c.mu.Lock()
	batches := slices.Clip(c.batches)
	c.mu.Unlock()
	return otlptracehttp.NewClient().UploadTraces(ctx, batches)
}

// Close stops the collector.
func (c *Collector) Close() {
	if c.own != nil {
		_ = c.own.Shutdown(context.Background()) // Otherwise each later span would retry the stopped server.
	}
	_ = c.server.Close()
	c.serving.Wait()
}
