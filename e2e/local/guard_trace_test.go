package local_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// It is here because libraries do not import the SDK, even for tests.
func TestRefusedWriteNamesBothHolders(t *testing.T) {
	t.Parallel()
	ctx, l := newLab(t, claimtest.Config{})
	link, client := l.Etcd.Link(t)
	acquire := func(client *clientv3.Client, name string) *claim.Claim {
		holder, err := claim.NewHolder(client, claim.Config{Name: name, TTL: time.Hour})
		ok(t, err)
		t.Cleanup(func() { _ = holder.Close() })
		c, err := holder.TryAcquire(ctx, "/name", nil)
		ok(t, err)
		return c
	}
	// Its watch starts with a read, so it never hears that it was replaced.
	for range 1000 {
		link.Hold(func(r claimtest.Request) bool { return r.Method == "/etcdserverpb.KV/Range" })
	}
	former := acquire(client, "former")
	_, err := l.Client.Delete(ctx, "/name")
	ok(t, err)
	acquire(l.Client, "next")

	writeCtx, span := trace.NewTracerProvider().Tracer("test").Start(ctx, "write")
	_, err = former.Txn(writeCtx).Then(clientv3.OpPut("/data", "stale")).Commit()
	events := span.(trace.ReadOnlySpan).Events()
	if !errors.Is(err, claim.ErrRevoked) || len(events) != 1 || events[0].Name != "guard.refused" ||
		!slices.Contains(events[0].Attributes, attribute.String("holder", "former")) || !slices.Contains(events[0].Attributes, attribute.String("held_by", "next")) {
		t.Errorf("got %v, and the events %v", err, events)
	}
}
