// Package telemetry sets up tracing, metrics and logging for a program.
//
// It follows the standard OTEL_* variables, with one difference: nothing is
// exported, and no export error is logged, until a variable names an exporter or an OTLP
// endpoint. Spans are always created, so that log lines carry trace ids, and
// metrics can always be scraped from [Telemetry.Metrics].
//
// Export runs in the background. While the collector is down, spans are dropped
// and the errors are logged.
//
// This is the one library that imports the OpenTelemetry SDK. Call it from main;
// other libraries need only the API.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// Config describes the program.
type Config struct {
	// Service, Version and Instance become service.name, service.version and service.instance.id.
	// OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES override them.
	Service, Version, Instance string
	// Level is the lowest level that is logged. The zero value is Info.
	Level slog.Level
	// Output receives the log, and defaults to standard error.
	Output io.Writer
	// Registry receives the metrics. Set it if the program already serves a Prometheus registry, as
	// controller-runtime does. The default is a new registry with the Go and process collectors.
	Registry interface {
		prometheus.Registerer
		prometheus.Gatherer
	}
}

// Telemetry is what [Start] set up.
type Telemetry struct {
	// Logger adds trace_id and span_id to lines that are logged with a context.
	Logger *slog.Logger
	// Metrics serves the metrics in Prometheus's format.
	Metrics http.Handler

	stops []func(context.Context) error
}

// Start installs the global tracer provider, meter provider and propagator. Call
// it once, and [Telemetry.Close] before the program exits.
func Start(ctx context.Context, cfg Config) (*Telemetry, error) {
	registry := cfg.Registry
	if registry == nil {
		registry = prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	output := cmp.Or(cfg.Output, io.Writer(os.Stderr))
	t := &Telemetry{
		Logger:  slog.New(traceHandler{slog.NewTextHandler(output, &slog.HandlerOptions{Level: cfg.Level})}),
		Metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
	}
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return t, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { t.Logger.Warn("telemetry", "error", err) }))
	otel.SetTextMapPropagator(autoprop.NewTextMapPropagator())

	res, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", cfg.Service),
		attribute.String("service.version", cfg.Version),
		attribute.String("service.instance.id", cfg.Instance),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	if err := errors.Join(t.startTraces(ctx, res), t.startMetrics(ctx, res, registry)); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// exportConfigured reports whether the user has set an exporter or an endpoint for a signal (TRACES
// or METRICS). Without one, the SDK would try localhost and log each failure.
func exportConfigured(signal string) bool {
	return cmp.Or(
		os.Getenv("OTEL_"+signal+"_EXPORTER"),
		os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT"),
		os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"),
	) != ""
}

func (t *Telemetry) startTraces(ctx context.Context, res *resource.Resource) error {
	opts := []trace.TracerProviderOption{trace.WithResource(res)}
	if exportConfigured("TRACES") {
		exporter, err := autoexport.NewSpanExporter(ctx)
		if err != nil {
			return fmt.Errorf("OTEL_TRACES_EXPORTER: %w", err)
		}
		opts = append(opts, trace.WithBatcher(exporter))
	}
	provider := trace.NewTracerProvider(opts...)
	t.stops = append(t.stops, provider.Shutdown)
	otel.SetTracerProvider(provider)
	return nil
}

func (t *Telemetry) startMetrics(ctx context.Context, res *resource.Resource, registry prometheus.Registerer) error {
	scraped, err := otelprom.New(otelprom.WithRegisterer(registry), otelprom.WithoutScopeInfo())
	if err != nil {
		return err
	}
	opts := []metric.Option{metric.WithResource(res), metric.WithReader(scraped)}
	if exportConfigured("METRICS") {
		reader, err := autoexport.NewMetricReader(ctx)
		if err != nil {
			return fmt.Errorf("OTEL_METRICS_EXPORTER: %w", err)
		}
		opts = append(opts, metric.WithReader(reader))
	}
	provider := metric.NewMeterProvider(opts...)
	t.stops = append(t.stops, provider.Shutdown)
	otel.SetMeterProvider(provider)
	return nil
}

// Close flushes pending spans and metrics for at most a second, and logs any failure.
func (t *Telemetry) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, stop := range t.stops {
		if err := stop(ctx); err != nil {
			t.Logger.Warn("telemetry not flushed", "error", err)
		}
	}
	t.stops = nil
}
