package tso

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
)

func TestUnforcedAdvancesDoNotAddUp(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	for _, step := range []struct {
		hours int
		force bool
		want  codes.Code
	}{
		{23, false, codes.OK},
		{46, false, codes.InvalidArgument},
		{24, false, codes.OK},
		{100, true, codes.OK},
		{101, false, codes.InvalidArgument}, // One forced move does not lift the limit for the next.
		{101, true, codes.OK},
	} {
		if err := a.client.Advance(f.Ctx, tso.At(noon.Add(time.Duration(step.hours)*time.Hour)), step.force); status.Code(err) != step.want {
			t.Fatalf("%+v: got %v", step, err)
		}
	}
	a.Await(`moved forward.* caller=127\.0\.0\.1:\d+ .*forced=true`)
}

// The instance's wall clock stands still, so timestamps move forward only by being used up.
func TestLargestBatchesUseUpTimeNoFasterThanItPasses(t *testing.T) {
	f := newFixture(t)
	a := f.start("a")
	first := f.get(a)
	start := time.Now()
	stream, err := a.rpc.Allocate(f.Ctx)
	f.OK(err)
	const batches = 1000
	for range batches {
		f.OK(stream.Send(&tsopb.AllocateRequest{Count: tso.MaxCount}))
	}
	for range batches {
		_, err := stream.Recv()
		f.OK(err)
	}
	if used, passed := f.get(a).Time().Sub(first.Time()), time.Since(start); used > passed+25*time.Millisecond {
		t.Errorf("%v of timestamps were used up in %v", used, passed)
	}
}
