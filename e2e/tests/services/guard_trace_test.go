package services_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
)

// This test of libs/claim is here because libraries do not import the OpenTelemetry SDK, even for tests.
func TestRefusedWriteNamesBothHolders(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	link, client := b.Etcd.Link(t)
	acquire := func(client *clientv3.Client, name string) *claim.Claim {
		holder, err := claim.NewHolder(client, claim.Config{Name: name, TTL: time.Hour})
		b.Must(err)
		t.Cleanup(func() { _ = holder.Close() })
		c, err := holder.TryAcquire(b.Ctx, "/name", nil)
		b.Must(err)
		return c
	}
	// A claim's watch starts with a read. Hold all reads, so that it never learns that it was replaced.
	for range 1000 {
		link.Hold(harness.Calls("Range"))
	}
	former := acquire(client, "former")
	_, err := b.Client.Delete(b.Ctx, "/name")
	b.Must(err)
	acquire(b.Client, "next")

	writeCtx, span := trace.NewTracerProvider().Tracer("test").Start(b.Ctx, "write")
	_, err = former.Txn(writeCtx).Then(clientv3.OpPut("/data", "stale")).Commit()
	events := span.(trace.ReadOnlySpan).Events()
	if !errors.Is(err, claim.ErrRevoked) || len(events) != 1 || events[0].Name != "guard.refused" ||
		!slices.Contains(events[0].Attributes, attribute.String("holder", "former")) || !slices.Contains(events[0].Attributes, attribute.String("held_by", "next")) {
		t.Errorf("got %v, and the events %v", err, events)
	}
}
