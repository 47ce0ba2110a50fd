package services_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/relay"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// Not parallel, for the same reason as TestNoCallFailsOrGoesBackThroughEveryFault.
func TestOrderHoldsThroughEveryFaultWithSeveralBatchesInFlight(t *testing.T) {
	b := newTestbed(t)
	service := b.StartService("tso", 3)
	var interrupted atomic.Int64
	distant := load.NewClient(b.Scope, tso.Config{Endpoints: service.Endpoints(), DialOptions: []grpc.DialOption{
		relay.WithRoundTrip(20 * time.Millisecond), countInterrupted(&interrupted),
	}})
	// The near client returns newer timestamps while the distant one's replies are on their way. So
	// a distant call that was given a reply to an earlier request would be out of order.
	near := load.NewClient(b.Scope, tso.Config{Endpoints: service.Endpoints()})
	twoFutures := func(ctx context.Context) (tso.Timestamp, error) {
		first := distant.GetAsync()
		time.Sleep(3 * time.Millisecond) // The second call goes in a later batch.
		later, err := distant.GetAsync().Wait(ctx)
		if err != nil {
			return 0, err
		}
		earlier, err := first.Wait(ctx)
		if err == nil && earlier >= later {
			t.Errorf("a future got %d, and a later one %d", earlier, later)
		}
		return earlier, err
	}
	callers := load.Start(b.Scope, 8, paced(distant.Get), paced(twoFutures), paced(near.Get))
	served := func() { callers.Gap() }

	for _, fault := range []harness.Fault{harness.Handover, harness.Terminate, harness.Kill, harness.Freeze} {
		served()
		service.FailOver(fault, served)
	}
	served()
	// The other faults almost always do this too, but a freeze leaves a whole term to fill the window.
	b.Require(interrupted.Load() > 0, "no fault interrupted a stream with several batches in flight")
	b.Must(callers.Stop().Err())
}

// countInterrupted counts the streams that end with more than one request unanswered.
func countInterrupted(n *atomic.Int64) grpc.DialOption {
	return grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, opts ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, opts...)
		if err != nil || method != tsopb.TimestampService_Allocate_FullMethodName {
			return stream, err
		}
		return &countingStream{ClientStream: stream, interrupted: n}, nil
	})
}

type countingStream struct {
	grpc.ClientStream
	inFlight    atomic.Int64
	interrupted *atomic.Int64
}

func (s *countingStream) SendMsg(m any) error {
	s.inFlight.Add(1)
	return s.ClientStream.SendMsg(m)
}

func (s *countingStream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	if others := s.inFlight.Add(-1); err != nil && others > 0 {
		s.interrupted.Add(1)
	}
	return err
}
