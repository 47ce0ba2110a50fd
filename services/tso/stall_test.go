package tso

import (
	"context"
	"strings"
	"testing"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

// holdSaves keeps every write of the bound from reaching etcd until letGo is called. Pulses still
// get through.
func holdSaves(link *claimtest.Link) (letGo func()) {
	return hosttest.HoldAll(link, claimtest.Writes(boundKey))
}

// allocate makes one request of one instance, without the client's retries.
func (f *fixture) allocate(in *instance) error {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Ctx)
	defer cancel()
	stream, err := in.rpc.Allocate(ctx)
	f.OK(err)
	f.OK(stream.Send(&tsopb.AllocateRequest{Count: 1}))
	_, err = stream.Recv()
	return err
}

func (f *fixture) awaitHealth(in *instance, want healthpb.HealthCheckResponse_ServingStatus) {
	f.Helper()
	health := healthpb.NewHealthClient(in.Dial())
	f.Until("it is "+want.String(), func() bool {
		resp, err := health.Check(f.Ctx, &healthpb.HealthCheckRequest{})
		f.OK(err)
		return resp.GetStatus() == want
	})
}

func TestPrimaryThatCannotSaveSaysWhyAndRecovers(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	f.get(a)
	letGo := holdSaves(link)
	a.step(time.Minute)

	f.Fails(f.allocate(a), "cannot serve: keep the bound ahead: no answer")
	a.Await("cannot serve.*keep the bound ahead")
	f.awaitHealth(a, healthpb.HealthCheckResponse_NOT_SERVING)

	letGo()
	f.get(a)
	f.awaitHealth(a, healthpb.HealthCheckResponse_SERVING)
	if strings.Contains(a.Log(), "cause=handover") {
		t.Error("it handed over to nobody")
	}
}

func TestPrimaryThatCannotSaveStepsDownForOneThatCan(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	f.get(a)
	b := f.start("b")
	defer holdSaves(link)()
	a.step(time.Minute)

	b.Await("term began")
	f.get(a) // from b, by a's client
	if a.Await("cause=handover"); strings.Contains(a.Log(), "term not released") {
		t.Error("the release was held up by the bound")
	}
}

func TestClientSaysThatEtcdIsFull(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	f.get(a)
	f.OK(f.Etcd.Fill(f.Ctx))
	a.Await("term ended")

	// One client has known the primary, and the other has not.
	for _, client := range []*tso.Client{a.client, f.newClient(a)} {
		f.Until("the error names the cause", func() bool {
			ctx, cancel := context.WithTimeout(f.Ctx, 200*time.Millisecond)
			defer cancel()
			_, err := client.Get(ctx)
			return err != nil && strings.Contains(err.Error(), "etcd is full")
		})
	}
}
