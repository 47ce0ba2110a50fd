package scheduling

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tenure/tenure/libs/api/internal/primary"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// batchBytes is the size at which a request is sent and a new one begun. It is well below gRPC's
// limit of 4 MiB.
const batchBytes = 32 << 10

var tracer = otel.Tracer("github.com/tenure/tenure/libs/api/scheduling")

// runStream runs one heartbeat stream until it fails, so its error is never nil. admitted reports
// whether a primary with a current token had answered by then.
func (r *Reporter) runStream(ctx context.Context, target primary.Target) (admitted bool, err error) {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewSchedulingServiceClient(target.Conn).Heartbeat(ctx)
	if err != nil {
		return false, err
	}
	// If Send fails, the next Recv returns the reason.
	_ = stream.Send(&pb.HeartbeatRequest{ClusterId: target.ClusterID, Incarnation: r.incarnation, Store: r.store.Describe(), AnswersInventory: true})

	// The first response sets the real interval.
	heartbeats, interval := time.NewTicker(time.Second), time.Second
	defer heartbeats.Stop()
	// Only the newest inventory request is queued: answering it also answers the earlier ones.
	inventories, requested := make(chan uint64, 1), uint64(0)
	for {
		resp, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			err = status.Error(codes.Unavailable, "the stream ended")
		}
		if err == nil {
			err = r.receive(ctx, resp)
		}
		if err != nil {
			return admitted, err
		}
		if asked := resp.GetInterval().AsDuration(); asked > 0 && asked != interval {
			interval = asked
			heartbeats.Reset(interval)
		}
		if number := resp.GetInventoryRequest(); number > requested {
			select {
			case <-inventories:
			default:
			}
			requested = number
			inventories <- number
		}
		if !admitted {
			admitted = true
			sender.Go(func() { r.send(ctx, stream, heartbeats.C, inventories) })
		}
	}
}

// receive handles one response. It fences off former primaries, by refusing a response whose token
// is older than the newest seen.
func (r *Reporter) receive(ctx context.Context, resp *pb.HeartbeatResponse) error {
	token, newest, command := resp.GetToken(), r.newest.Load(), resp.GetCommand()
	span := trace.SpanFromContext(context.Background())
	if command != nil {
		ctx = otel.GetTextMapPropagator().Extract(ctx, propagation.MapCarrier(command.GetTraceContext()))
		ctx, span = tracer.Start(ctx, "scheduling.obey", trace.WithAttributes(
			attribute.Int64("region", int64(command.GetRegionId())), attribute.String("step", command.GetStep().Word()), attribute.Int64("token", token)))
		defer span.End()
	}
	if token <= 0 || token < newest {
		span.AddEvent("command.refused", trace.WithAttributes(attribute.Int64("token", token), attribute.Int64("newest_token", newest)))
		return status.Errorf(codes.Unavailable, "refused a former primary: its token is %d, and %d has been seen", token, newest)
	}
	r.newest.Store(token)

	if refusal := resp.GetRefusal(); refusal != nil {
		r.log.ErrorContext(ctx, "report refused", "region", refusal.GetRegionId(), "reason", refusal.GetReason())
	}
	if command != nil {
		if err := r.store.Obey(ctx, token, command); err != nil {
			span.SetStatus(otelcodes.Error, err.Error())
			r.log.InfoContext(ctx, "command not obeyed", "region", command.GetRegionId(), "step", command.GetStep().Word(), "error", err)
		}
		// Report the region even if the store refused: the service may have acted on a stale
		// report.
		r.Changed(command.GetRegionId())
	}
	return nil
}

// send reports every region, and then what changes, until the stream fails.
func (r *Reporter) send(ctx context.Context, stream pb.SchedulingService_HeartbeatClient, heartbeats <-chan time.Time, inventories <-chan uint64) {
	refresh := time.NewTicker(r.refresh)
	defer refresh.Stop()
	r.Changed(r.store.Leading()...)
	for err := error(nil); err == nil; {
		select {
		case <-heartbeats:
			err = stream.Send(&pb.HeartbeatRequest{Store: r.store.Describe()})
		case <-refresh.C:
			r.Changed(r.store.Leading()...)
		case <-r.wake:
			err = r.sendRegions(ctx, stream, r.takeChanged())
		case number := <-inventories:
			err = r.sendInventory(ctx, stream, number)
		case <-ctx.Done():
			return
		}
	}
}

// sendInventory reports every region that the store leads, and then how many replicas it holds.
func (r *Reporter) sendInventory(ctx context.Context, stream pb.SchedulingService_HeartbeatClient, request uint64) error {
	if err := r.sendRegions(ctx, stream, r.store.Leading()); err != nil {
		return err
	}
	inventory := &pb.Inventory{Request: request}
	if counter, ok := r.store.(ReplicaCounter); ok {
		if n, err := counter.Replicas(ctx); err != nil || n < 0 {
			r.log.WarnContext(ctx, "replicas not counted", "count", n, "error", err)
		} else {
			inventory.Replicas = proto.Uint64(uint64(n))
		}
	}
	return stream.Send(&pb.HeartbeatRequest{Inventory: inventory})
}

func (r *Reporter) sendRegions(ctx context.Context, stream pb.SchedulingService_HeartbeatClient, ids []uint64) error {
	for len(ids) > 0 {
		req := &pb.HeartbeatRequest{}
		for size := 0; len(ids) > 0 && size < batchBytes && len(req.Regions) < pb.MaxRegionsInRequest; ids = ids[1:] {
			region := r.store.Region(ids[0])
			if region == nil {
				continue
			}
			// The service would refuse an invalid region too. But one over gRPC's size limit would
			// end the stream, and so block the reports of all other regions.
			if err := region.Validate(); err != nil {
				r.log.ErrorContext(ctx, "report refused", "region", ids[0], "reason", err.Error())
				continue
			}
			req.Regions = append(req.Regions, region)
			size += proto.Size(region)
		}
		if err := stream.Send(req); err != nil {
			return err
		}
	}
	return nil
}
