package host_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func TestHandoverThatOutlastsItsTermLeavesTheNextAlone(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	link, viaLink := f.Link()
	h := f.Start(toySpec, "first", viaLink)
	h.Await("leading")
	rpc := hostpb.NewHostServiceClient(h.Dial())

	// Hold the call while it looks up the successor. Meanwhile one term ends and another begins.
	letGo := hosttest.HoldAll(link, func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/Range") })
	result := make(chan error, 1)
	go func() {
		_, err := rpc.Handover(f.Ctx, &hostpb.HandoverRequest{Successor: "first"})
		result <- err
	}()
	h.Await("asked to hand over")
	_, err := f.Etcd.Client().Put(f.Ctx, "/tenure/toy/primary", `{"v":1,"state":"released","term_ms":2000}`)
	f.OK(err)
	h.Await("(?s)asked to hand over.*leading")
	letGo()

	if err := <-result; status.Code(err) != codes.Unavailable || strings.Contains(h.Log(), "cause=handover") {
		t.Errorf("the next term was handed over, or the call got the wrong error: %v", err)
	}
}

func TestHandoverIsLoggedWithItsCaller(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary, _ := pair(f)
	_, err := hostpb.NewHostServiceClient(primary.Dial()).Handover(f.Ctx, &hostpb.HandoverRequest{Successor: "second"})
	f.OK(err)
	primary.Await(`msg="handed over".* caller=127\.0\.0\.1:\d+ token=\d+ successor=second`)
}
