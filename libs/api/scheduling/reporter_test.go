package scheduling_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a gRPC server whose streams the test answers, and a store.
type fixture struct {
	*testing.T
	hostpb.UnimplementedHostServiceServer
	pb.UnimplementedSchedulingServiceServer

	ctx      context.Context
	address  string
	streams  chan *stream
	client   *scheduling.Client
	reporter *scheduling.Reporter
	result   chan error

	regions map[uint64]*pb.Region
	obeyed  chan int64 // tokens
	counts  chan int   // for the store's Replicas, which fails once this is closed
}

type stream struct {
	pb.SchedulingService_HeartbeatServer
	end chan error
}

func newFixture(t *testing.T, cfg scheduling.ReporterConfig, regions ...*pb.Region) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, streams: make(chan *stream), result: make(chan error, 1), regions: map[uint64]*pb.Region{}, obeyed: make(chan int64, 9), counts: make(chan int)}
	for _, r := range regions {
		f.regions[r.GetId()] = r
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	f.ok(err)
	f.address = listener.Addr().String()
	server := grpc.NewServer()
	hostpb.RegisterHostServiceServer(server, f)
	pb.RegisterSchedulingServiceServer(server, f)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	f.client, err = scheduling.New(scheduling.Config{Endpoints: []string{f.address}})
	f.ok(err)
	t.Cleanup(f.client.Close)
	cfg.Logger = slog.New(slog.DiscardHandler)
	f.reporter = f.client.NewReporter(store{f}, cfg)
	go func() { f.result <- f.reporter.Run(ctx) }()
	return f
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func await[T any](f *fixture, c <-chan T) (value T) {
	f.Helper()
	select {
	case value = <-c:
	case <-f.ctx.Done():
		f.Fatal("timed out waiting on a channel")
	}
	return value
}

func (f *fixture) Watch(_ *hostpb.WatchRequest, s hostpb.HostService_WatchServer) error {
	err := s.Send(&hostpb.WatchResponse{View: &hostpb.View{Service: "scheduling", ClusterId: 7, Primary: &hostpb.Primary{Address: f.address, Token: 1}}})
	<-s.Context().Done()
	return err
}

func (f *fixture) Heartbeat(raw pb.SchedulingService_HeartbeatServer) error {
	for s, streams := (&stream{raw, make(chan error, 1)}), f.streams; ; streams = nil {
		select {
		case streams <- s:
		case err := <-s.end:
			return err
		case <-raw.Context().Done():
			return nil
		}
	}
}

// accept waits for the next stream, and answers its first request with first.
func (f *fixture) accept(first *pb.HeartbeatResponse) *stream {
	f.Helper()
	s := await(f, f.streams)
	if hello, err := s.Recv(); hello.GetClusterId() != 7 || hello.GetStore().GetId() != 1 {
		f.Fatalf("the stream began with %v, %v", hello, err)
	}
	f.ok(s.Send(first))
	return s
}

// expectRegions reads until n regions have come, and returns their ids.
func (f *fixture) expectRegions(s *stream, n int) map[uint64]bool {
	f.Helper()
	ids := map[uint64]bool{}
	for len(ids) < n {
		req, err := s.Recv()
		f.ok(err)
		for _, r := range req.GetRegions() {
			ids[r.GetId()] = true
		}
	}
	return ids
}

type store struct{ f *fixture }

func (store) Describe() *pb.Store           { return &pb.Store{Id: 1, Address: "store", CapacityBytes: 1} }
func (s store) Region(id uint64) *pb.Region { return s.f.regions[id] }

func (s store) Leading() (ids []uint64) {
	for id := range s.f.regions {
		ids = append(ids, id)
	}
	return ids
}

func (s store) Obey(_ context.Context, token int64, _ *pb.Command) error {
	s.f.obeyed <- token
	return nil
}

func (s store) Replicas(ctx context.Context) (int, error) {
	select {
	case n, open := <-s.f.counts:
		if open {
			return n, nil
		}
	case <-ctx.Done():
	}
	return 0, errors.New("still loading")
}

func region(id uint64, keyBytes int) *pb.Region {
	return &pb.Region{Id: id, StartKey: make([]byte, keyBytes), Epoch: &pb.Epoch{}, Peers: []*pb.Peer{{StoreId: 1}}, LeaderStoreId: 1}
}

func command(token int64) *pb.HeartbeatResponse {
	return &pb.HeartbeatResponse{Token: token, Command: &pb.Command{RegionId: 1}}
}

func TestStoreThatHasHeardTheSuccessorObeysNoFormerPrimary(t *testing.T) {
	f := newFixture(t, scheduling.ReporterConfig{}, region(1, 0))
	// The successor sends its token, but no command.
	s := f.accept(&pb.HeartbeatResponse{Token: 20})
	f.expectRegions(s, 1)
	s.end <- status.Error(codes.Unavailable, "gone")

	f.accept(command(10))
	f.accept(command(20))
	if token := await(f, f.obeyed); token != 20 || f.reporter.Token() != 20 {
		t.Errorf("it obeyed token %d", token)
	}
}

func TestRestartedStoreKeepsItsFence(t *testing.T) {
	f := newFixture(t, scheduling.ReporterConfig{Token: 20})
	f.accept(command(19))
	f.accept(command(21))
	if token := await(f, f.obeyed); token != 21 {
		t.Errorf("it obeyed token %d", token)
	}
}

func TestEveryStreamGetsEveryValidRegion(t *testing.T) {
	// Together the regions exceed gRPC's message size limit. The last one exceeds it by itself.
	var regions []*pb.Region
	for id := range uint64(300) {
		regions = append(regions, region(id+1, pb.MaxKeyBytes))
	}
	f := newFixture(t, scheduling.ReporterConfig{}, append(regions, region(999, 5<<20))...)
	for range 2 {
		s := f.accept(&pb.HeartbeatResponse{Token: 1})
		if f.expectRegions(s, 300)[999] {
			t.Error("the oversized region was sent")
		}
		f.reporter.Changed(7)
		f.ok(s.Send(command(1)))
		if ids := f.expectRegions(s, 2); !ids[7] || !ids[1] {
			t.Errorf("after a change and a command it reported %v", ids)
		}
		s.end <- nil
	}
}

func TestIdleStoreSendsHeartbeatsAndRefreshesItsRegions(t *testing.T) {
	f := newFixture(t, scheduling.ReporterConfig{Refresh: 50 * time.Millisecond}, region(1, 0))
	s := f.accept(&pb.HeartbeatResponse{Token: 1, Interval: durationpb.New(time.Millisecond)})
	for heartbeats, reports := 0, 0; heartbeats < 100 || reports < 3; { // At the default interval, that would take too long.
		req, err := s.Recv()
		f.ok(err)
		heartbeats, reports = heartbeats+int(req.GetStore().GetId()), reports+len(req.GetRegions())
	}
}

func TestRunEndsOnAPermanentRefusalOrWhenItsClientCloses(t *testing.T) {
	f := newFixture(t, scheduling.ReporterConfig{})
	await(f, f.streams).end <- status.Error(codes.AlreadyExists, "held by a live store")
	if err := await(f, f.result); status.Code(err) != codes.AlreadyExists || !strings.Contains(err.Error(), "held by") {
		t.Errorf("got %v", err)
	}
	go func() { f.result <- f.reporter.Run(f.ctx) }()
	f.accept(&pb.HeartbeatResponse{Token: 1})
	f.client.Close()
	if err := await(f, f.result); !errors.Is(err, scheduling.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestInventoryFollowsEveryRegionAndNeverGuessesACount(t *testing.T) {
	f := newFixture(t, scheduling.ReporterConfig{}, region(1, 0), region(2, 0))
	s := f.accept(&pb.HeartbeatResponse{Token: 1})
	f.expectRegions(s, 2)
	answer := func(request uint64) *pb.Inventory {
		f.ok(s.Send(&pb.HeartbeatResponse{Token: 1, InventoryRequest: request}))
		f.ok(s.Send(&pb.HeartbeatResponse{Token: 1, InventoryRequest: request}))
		for regions := 0; ; {
			req, err := s.Recv()
			f.ok(err)
			if regions += len(req.GetRegions()); req.GetInventory() != nil {
				if regions != 2 || req.GetInventory().GetRequest() != request {
					t.Fatalf("request %d got %d regions and %v", request, regions, req)
				}
				return req.GetInventory()
			}
		}
	}
	go func() { f.counts <- 7; close(f.counts) }()
	if got := answer(1); got.GetReplicas() != 7 {
		t.Errorf("it answered %v", got)
	}
	if got := answer(2); got.Replicas != nil {
		t.Errorf("a store that cannot count answered %v", got)
	}
}

// DrainStore behaves like an older primary, which does not know the field gone_store_id.
func (f *fixture) DrainStore(_ context.Context, req *pb.DrainStoreRequest) (*pb.DrainStoreResponse, error) {
	if req.GetStoreId() != 0 {
		f.Errorf("store %d was drained", req.GetStoreId())
	}
	return nil, status.Error(codes.NotFound, "store 0 is not known")
}

func TestRemovalHasNoEffectOnAnOlderPrimary(t *testing.T) {
	f := newFixture(t, scheduling.ReporterConfig{})
	if _, err := f.client.RemoveGone(f.ctx, 1); err == nil || !strings.Contains(err.Error(), "was not removed") {
		t.Errorf("got %v", err)
	}
}
