package telemetry_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"go.opentelemetry.io/otel"

	"github.com/tenure/tenure/libs/telemetry"
)

func Example() {
	var output strings.Builder
	tel, err := telemetry.Start(context.Background(), telemetry.Config{Service: "billing", Output: &output})
	if err != nil {
		log.Panic(err)
	}
	defer tel.Close()

	ctx, span := otel.Tracer("billing").Start(context.Background(), "close-books")
	defer span.End()
	tel.Logger.With("month", "2026-11").InfoContext(ctx, "closing")

	fmt.Println("the line has the trace id:", strings.Contains(output.String(), "trace_id="+span.SpanContext().TraceID().String()))
	// Output: the line has the trace id: true
}
