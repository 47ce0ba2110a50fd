package telemetry

import (
	"context"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
)

// Inherit returns ctx under the span that $TRACEPARENT names, if it names one. So a
// script, a CI job or "tenure run" can keep what it starts in its own trace. Call it
// after [Start].
func Inherit(ctx context.Context) context.Context {
	propagator, fields := otel.GetTextMapPropagator(), propagation.MapCarrier{}
	for _, field := range propagator.Fields() {
		fields[field] = os.Getenv(variable(field))
	}
	return propagator.Extract(ctx, fields)
}

// Environ returns the variables, as NAME=value, with which a child process inherits the
// span of ctx.
func Environ(ctx context.Context) (env []string) {
	fields := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, fields)
	for field, value := range fields {
		env = append(env, variable(field)+"="+value)
	}
	return env
}

func variable(field string) string { return strings.ToUpper(strings.ReplaceAll(field, "-", "_")) }

// Transport sends each request's trace context along with it, and suits rest.Config.Wrap.
// It makes no span, so that renewals and watches do not flood a trace.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	otel.GetTextMapPropagator().Inject(req.Context(), propagation.HeaderCarrier(req.Header))
	return t.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go reach the connections, to close them.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
