package telemetry

import (
	"context"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
)

// Inherit returns a context whose parent span is the one in $TRACEPARENT, if that is set. This lets
// a script, a CI job or "tenure run" include the programs that it starts in its own trace. Call it
// after [Start].
func Inherit(ctx context.Context) context.Context {
	propagator, fields := otel.GetTextMapPropagator(), propagation.MapCarrier{}
	for _, field := range propagator.Fields() {
		fields[field] = os.Getenv(variable(field))
	}
	return propagator.Extract(ctx, fields)
}

// Environ returns environment variables, as NAME=value, that pass the span of ctx to a child
// process. The child reads them with [Inherit].
func Environ(ctx context.Context) (env []string) {
	fields := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, fields)
	for field, value := range fields {
		env = append(env, variable(field)+"="+value)
	}
	return env
}

func variable(field string) string { return strings.ToUpper(strings.ReplaceAll(field, "-", "_")) }

// Transport adds the trace context to each request's headers. Pass it to rest.Config.Wrap. It
// creates no spans, so that renewals and watches do not flood a trace.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	otel.GetTextMapPropagator().Inject(req.Context(), propagation.HeaderCarrier(req.Header))
	return t.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go reach the underlying transport to close its connections.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
