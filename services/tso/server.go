package tso

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
	"github.com/tenure/tenure/services/host"
)

// maxAdvance is how far ahead of the clock timestamps can be moved without force. It is measured
// from the clock and not from the last timestamp, so that repeated moves cannot add up.
const maxAdvance = 24 * time.Hour

// maxTarget is the latest target that Advance accepts. It leaves decades before timestamps overflow
// a signed 64-bit integer.
var maxTarget = tso.At(time.Date(3000, time.January, 1, 0, 0, 0, 0, time.UTC))

// allocate serves one request, from Tenure's API or from PD's. Its errors are gRPC statuses.
func (s *service) allocate(ctx context.Context, clusterID uint64, count uint32) (tso.Timestamp, error) {
	if err := s.in.CheckCluster(clusterID); err != nil {
		return 0, err
	}
	if count == 0 || count > tso.MaxCount {
		return 0, status.Errorf(codes.InvalidArgument, "count %d must be from 1 to %d", count, tso.MaxCount)
	}
	o := s.oracle.Load()
	if o == nil {
		return 0, s.in.NotLeader()
	}
	switch first, err := o.allocate(ctx, count); {
	case err == nil:
		timestampsIssued.Add(int64(count))
		return first, nil
	case errors.Is(err, errNotServing):
		return 0, s.in.NotLeader()
	default:
		return 0, status.FromContextError(err).Err()
	}
}

// endOfStream turns the client's orderly close into success.
func endOfStream(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type timestampServer struct {
	tsopb.UnimplementedTimestampServiceServer
	*service
}

func (s *timestampServer) Allocate(stream tsopb.TimestampService_AllocateServer) error {
	for req := new(tsopb.AllocateRequest); ; {
		if err := stream.RecvMsg(req); err != nil {
			return endOfStream(err)
		}
		first, err := s.allocate(stream.Context(), req.GetClusterId(), req.GetCount())
		if err != nil {
			return err
		}
		if err := stream.Send(&tsopb.AllocateResponse{First: uint64(first), Count: req.GetCount()}); err != nil {
			return err
		}
	}
}

func (s *timestampServer) Advance(ctx context.Context, req *tsopb.AdvanceRequest) (*tsopb.AdvanceResponse, error) {
	o := s.oracle.Load()
	current, err := s.allocate(ctx, req.GetClusterId(), 1)
	if err != nil {
		return nil, err
	}
	target, now := tso.Timestamp(req.GetTarget()), tso.At(s.now())
	switch {
	case o == nil:
		return nil, s.in.NotLeader()
	case target <= current:
		return nil, status.Errorf(codes.OutOfRange, "timestamps never move back: %d (%v) is not after the current timestamp %d (%v)",
			target, target.Time(), current, current.Time())
	case target > maxTarget:
		return nil, status.Errorf(codes.InvalidArgument, "%d is after the year 3000", target)
	case target > now+timestampsIn(maxAdvance) && !req.GetForce():
		return nil, status.Errorf(codes.InvalidArgument,
			"%v is more than 24 hours ahead of the clock (%v; timestamps are at %v), and cannot be undone: force it if you mean it",
			target.Time(), now.Time(), current.Time())
	}

	log := s.in.Logger().With("caller", host.Caller(ctx), "from", current.Time(), "to", target.Time(), "forced", req.GetForce())
	o.skipTo(target)
	// Allocating waits until etcd has stored a bound past the target.
	if _, err := o.allocate(ctx, 1); err != nil {
		// Even if the caller has gone, the primary keeps trying to save the advanced bound until
		// the term ends.
		err = cmp.Or(s.in.Problem(), err)
		log.WarnContext(ctx, "timestamps may have moved forward", "error", err)
		return nil, status.Errorf(codes.Unavailable, "the advance may or may not have been saved: %v", err)
	}
	log.WarnContext(ctx, "timestamps moved forward")
	return &tsopb.AdvanceResponse{}, nil
}
