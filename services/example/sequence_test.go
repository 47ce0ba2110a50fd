package example

import (
	"testing"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/example/sequencepb"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func next(f *hosttest.Fixture, h *hosttest.Host) (number int64) {
	f.Helper()
	client := sequencepb.NewSequenceServiceClient(h.Dial())
	f.Until("it serves", func() bool {
		resp, _ := client.Next(f.Ctx, &sequencepb.NextRequest{})
		number = resp.GetNumber()
		return number != 0
	})
	return number
}

func TestNumbersGrowThroughAHandover(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	primary := f.Start(Spec(), "a")
	first := next(f, primary)
	standby := f.Start(Spec(), "b")
	_, err := sequencepb.NewSequenceServiceClient(standby.Dial()).Next(f.Ctx, &sequencepb.NextRequest{})
	f.Fails(err, "not leader")

	primary.Stop()
	if second := next(f, standby); second <= first {
		t.Errorf("got %d after %d", second, first)
	}
}

func TestWriteThatGetsNoAnswerIsSentAgain(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	link, viaLink := f.Link()
	h := f.Start(Spec(), "a", viaLink)
	stuck := link.Hold(claimtest.Writes("/tenure/sequence/counter"))
	first := next(f, h)
	f.OK(stuck.Deliver(f.Ctx))
	if second := next(f, h); second != first+2 {
		t.Errorf("got %d after %d, but the late write should skip one number", second, first)
	}
}

func TestEachMethodIsOpenOnlyToItsCallers(t *testing.T) {
	hosttest.New(t, claimtest.Config{}).CheckAccess(Spec(), map[string]host.Access{"SequenceService/Next": host.Anyone})
}
