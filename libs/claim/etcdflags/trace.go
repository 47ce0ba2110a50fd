package etcdflags

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// sendTraceContext passes the caller's trace context to etcd, so that an etcd with tracing on can
// put its spans under the caller's. It makes no span of its own, because pulses would flood a
// trace. Streams are left out, because the client shares each stream among callers.
func sendTraceContext(
	ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	fields := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, fields)
	for field, value := range fields {
		ctx = metadata.AppendToOutgoingContext(ctx, field, value)
	}
	return invoke(ctx, method, req, reply, conn, opts...)
}
