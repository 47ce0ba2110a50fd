package example_test

import (
	"testing"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/example"
	"github.com/tenure/tenure/services/example/sequencepb"
	"github.com/tenure/tenure/services/internal/hosttest"
)

func TestNumbersGrowThroughAHandover(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	next := func(h *hosttest.Host) (number int64) {
		client := sequencepb.NewSequenceServiceClient(h.Dial())
		f.Until("it serves", func() bool {
			resp, _ := client.Next(f.Ctx, &sequencepb.NextRequest{})
			number = resp.GetNumber()
			return number != 0
		})
		return number
	}
	primary := f.Start(example.Spec(), "a")
	first := next(primary)
	standby := f.Start(example.Spec(), "b")
	_, err := sequencepb.NewSequenceServiceClient(standby.Dial()).Next(f.Ctx, &sequencepb.NextRequest{})
	f.Fails(err, "not leader")

	primary.Stop()
	if second := next(standby); second <= first {
		t.Errorf("got %d after %d", second, first)
	}
}
