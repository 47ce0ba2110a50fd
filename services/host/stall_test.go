package host_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/internal/hosttest"
)

// fragile is a toy service whose essential step fails until fixed is set.
type fragile struct {
	toy
	fixed *atomic.Bool
}

func fragileSpec(fixed *atomic.Bool) host.Spec {
	return host.Spec{Name: "toy", New: func(_ context.Context, in *host.Instance) (host.Service, error) { return fragile{toy{in}, fixed}, nil }}
}

func (s fragile) Lead(ctx context.Context, term *election.Term) error {
	load := func() error {
		if s.fixed.Load() {
			return nil
		}
		return errors.New("the disk \xff is gone") // Not UTF-8, which protobuf refuses.
	}
	for ctx.Err() == nil && s.in.Essential(ctx, "load the state", load) != nil {
		time.Sleep(10 * time.Millisecond)
	}
	return s.toy.Lead(ctx, term)
}

func TestStalledPrimarySaysWhyEverywhere(t *testing.T) {
	const reason = "the primary cannot serve: load the state: the disk"
	f := hosttest.New(t, claimtest.Config{})
	var fixed atomic.Bool
	h := f.Start(fragileSpec(&fixed), "first")
	awaitUnready(f, h, reason)
	conn := h.Dial()
	if view := describe(f, conn); view.GetPrimary().GetName() != "first" || !strings.HasPrefix(view.GetProblem(), reason) {
		t.Errorf("Describe gave %v", view)
	}
	if message, detail := redirect(f, conn); !strings.Contains(message, reason) || !strings.HasPrefix(detail.GetProblem(), reason) {
		t.Errorf("NotLeader gave %q with %v", message, detail)
	}

	fixed.Store(true)
	h.Await("can serve again")
	awaitReady(f, h)
	if n := strings.Count(h.Log(), `step="load the state"`); n != 1 {
		t.Errorf("the stall was logged %d times", n)
	}
}

func TestStalledPrimariesHandOverOnceEachAndThenToANewInstance(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	broken := fragileSpec(new(atomic.Bool))
	first := f.Start(broken, "first")
	first.Await("term began")
	second := f.Start(broken, "second")
	second.Await("stepping down.*successor=first")
	awaitReady(f, second) // As a standby it has no problem.
	first.Await("(?s)stepping down.*cannot serve.*step=")

	// No event shows that a handover did not happen, so wait twice as long as the earlier ones
	// took.
	time.Sleep(2 * election.DefaultTerm)
	if n := strings.Count(first.Log()+second.Log(), "stepping down"); n != 2 {
		t.Fatalf("they stepped down %d times", n)
	}
	f.Start(toySpec, "third").Await("leading")
}

func TestSlowStepThatSucceedsEndsTheStallThoughItsCallerHasGone(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	var in *host.Instance
	f.Start(host.Spec{Name: "toy", New: func(_ context.Context, i *host.Instance) (host.Service, error) {
		in = i
		return toy{i}, nil
	}}, "first").Await("leading")

	ctx, giveUp := context.WithCancel(f.Ctx)
	f.OK(in.Essential(ctx, "save", func() error {
		<-in.Stalled()
		giveUp()
		return nil
	}))
	f.OK(in.Problem())
}

func TestStepThatOutlivesItsTermDoesNotStallTheStandby(t *testing.T) {
	f := hosttest.New(t, claimtest.Config{})
	var in *host.Instance
	first := f.Start(host.Spec{Name: "toy", New: func(_ context.Context, i *host.Instance) (host.Service, error) {
		in = i
		return toy{i}, nil
	}}, "first")
	first.Await("leading")
	f.Start(toySpec, "second").Await("campaigning")

	f.Fails(in.Essential(f.Ctx, "save", func() error {
		if _, err := hostpb.NewHostServiceClient(first.Dial()).Handover(f.Ctx, &hostpb.HandoverRequest{}); err != nil {
			return err
		}
		return errors.New("too late")
	}), "too late")
	select {
	case <-in.Stalled():
		t.Errorf("the standby is stalled: %v", in.Problem())
	default:
	}
}
