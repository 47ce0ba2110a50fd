package lab

import (
	"context"
	"errors"
	"syscall"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/tenure/tenure/e2e/traces"
	"github.com/tenure/tenure/libs/telemetry"
)

// Trace gives each process that starts from now on a span under that of ctx. The process
// puts its own spans under that one, and sends them to a collector.
func (l *Lab) Trace(ctx context.Context, collectorURL string) {
	l.parent, l.collectorURL = trace.SpanFromContext(ctx), collectorURL
}

func (l *Lab) startSpan(name, program string) (_ trace.Span, env []string) {
	if l.parent == nil {
		return noop.Span{}, nil
	}
	ctx, span := otel.Tracer("github.com/tenure/tenure/e2e/lab").Start(trace.ContextWithSpan(context.Background(), l.parent), "process",
		trace.WithAttributes(attribute.String("name", name), attribute.String("program", program)))
	// Export often: a process that is killed loses what it has not sent.
	return span, append(telemetry.Environ(ctx), traces.EndpointVariable+"="+l.collectorURL, "OTEL_BSP_SCHEDULE_DELAY=50")
}

// StopTraced stops the traced processes cleanly, so that they end and send their spans.
func (l *Lab) StopTraced(ctx context.Context) (err error) {
	var stopping []*Process
	for _, p := range l.processes {
		if p.span.IsRecording() && p.Signal(syscall.SIGTERM) == nil {
			stopping = append(stopping, p)
		}
	}
	for _, p := range stopping {
		err = errors.Join(err, p.AwaitExit(ctx))
	}
	return err
}

// SpanID returns that of the process's own span.
func (p *Process) SpanID() string { return p.span.SpanContext().SpanID().String() }
