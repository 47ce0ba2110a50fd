package etcdflags_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestCallCarriesItsSpan(t *testing.T) {
	otel.SetTextMapPropagator(propagation.TraceContext{})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	OK(t, err)
	// The server fails every call, with the trace header that it received as the message.
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		return status.Error(codes.InvalidArgument, strings.Join(metadata.ValueFromIncomingContext(stream.Context(), "traceparent"), ","))
	}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	client, err := etcdflags.Config{Endpoints: []string{listener.Addr().String()}, DialTimeout: time.Minute, Prefix: "/"}.Dial(t.Context())
	OK(t, err)
	defer client.Close()

	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	ctx := trace.ContextWithSpanContext(Context(t), span)
	if _, err := client.Put(ctx, "/key", ""); status.Convert(err).Message() != "00-"+span.TraceID().String()+"-"+span.SpanID().String()+"-00" {
		t.Errorf("the server saw %v", err)
	}
}
