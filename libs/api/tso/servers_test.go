package tso_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
)

// A cluster is a set of scripted gRPC servers that share one counter.
type cluster struct {
	servers   []*server
	primary   atomic.Pointer[hostpb.Primary]
	id, last  atomic.Uint64
	requests  atomic.Int64
	listed    atomic.Int64 // how many of the servers are registered
	loseReply atomic.Bool

	received    atomic.Int64 // requests for timestamps that have arrived, served or not
	refuseNext  atomic.Bool
	shortenNext atomic.Bool
}

type server struct {
	hostpb.UnimplementedHostServiceServer
	tsopb.UnimplementedTimestampServiceServer
	*cluster
	address string
	grpc    *grpc.Server
	frozen  atomic.Bool
	views   atomic.Int64           // sent to watchers
	hook    atomic.Pointer[func()] // runs once, between allocating and answering
}

func newCluster(t *testing.T, size int) *cluster {
	t.Helper()
	c := &cluster{servers: make([]*server, size)}
	c.id.Store(7)
	c.listed.Store(int64(size))
	for i := range c.servers {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s := &server{cluster: c, address: listener.Addr().String(), grpc: grpc.NewServer()}
		hostpb.RegisterHostServiceServer(s.grpc, s)
		tsopb.RegisterTimestampServiceServer(s.grpc, s)
		c.servers[i] = s
		defer func() { go func() { _ = s.grpc.Serve(listener) }() }()
		t.Cleanup(s.grpc.Stop)
	}
	c.elect(0)
	return c
}

func (c *cluster) elect(i int) {
	c.primary.Store(&hostpb.Primary{Address: c.servers[i].address, Token: c.primary.Load().GetToken() + 1})
}

func (c *cluster) allocate(count uint32) tso.Timestamp {
	return tso.Timestamp(c.last.Add(uint64(count)) - uint64(count) + 1)
}

// stall holds back the next answer until resume is called.
func (s *server) stall() (allocated <-chan struct{}, resume func()) {
	reached, resumed := make(chan struct{}), make(chan struct{})
	hook := func() { close(reached); <-resumed }
	s.hook.Store(&hook)
	return reached, sync.OnceFunc(func() { close(resumed) })
}

func (s *server) awake(ctx context.Context) error {
	if s.frozen.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (s *server) admit(ctx context.Context, clusterID uint64) error {
	s.requests.Add(1)
	switch err := s.awake(ctx); {
	case err != nil:
		return err
	case clusterID != s.id.Load():
		return status.Error(codes.FailedPrecondition, "another cluster")
	case s.primary.Load().GetAddress() != s.address:
		return status.Error(codes.Unavailable, "not leader")
	default:
		return nil
	}
}

func (s *server) Watch(_ *hostpb.WatchRequest, stream hostpb.HostService_WatchServer) error {
	for ; s.awake(stream.Context()) == nil; time.Sleep(time.Millisecond) {
		view := &hostpb.View{Service: "tso", ClusterId: s.id.Load(), Primary: s.primary.Load()}
		for _, other := range s.servers[:s.listed.Load()] {
			view.Instances = append(view.Instances, &hostpb.Instance{Address: other.address})
		}
		if err := stream.Send(&hostpb.WatchResponse{View: view}); err != nil {
			return err
		}
		s.views.Add(1)
	}
	return nil
}

// readAhead receives a stream's requests as they arrive, even while the server is stalled.
func (s *server) readAhead(stream tsopb.TimestampService_AllocateServer) <-chan *tsopb.AllocateRequest {
	requests := make(chan *tsopb.AllocateRequest, 1000)
	go func() {
		defer close(requests)
		for req, err := stream.Recv(); err == nil; req, err = stream.Recv() {
			s.received.Add(1)
			requests <- req
		}
	}()
	return requests
}

func (s *server) Allocate(stream tsopb.TimestampService_AllocateServer) error {
	for req := range s.readAhead(stream) {
		if err := s.admit(stream.Context(), req.GetClusterId()); err != nil {
			return err
		}
		if req.GetCount() > tso.MaxCount {
			return status.Error(codes.InvalidArgument, "too many")
		}
		if s.refuseNext.Swap(false) {
			return status.Error(codes.PermissionDenied, "refused")
		}
		if s.shortenNext.Swap(false) {
			req.Count--
		}
		first := s.allocate(req.GetCount())
		if hook := s.hook.Swap(nil); hook != nil {
			(*hook)()
		}
		if err := stream.Send(&tsopb.AllocateResponse{First: uint64(first), Count: req.GetCount()}); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) Advance(ctx context.Context, req *tsopb.AdvanceRequest) (*tsopb.AdvanceResponse, error) {
	if err := s.admit(ctx, req.GetClusterId()); err != nil {
		return nil, err
	}
	if req.GetTarget() <= s.last.Load() {
		return nil, status.Error(codes.OutOfRange, "passed")
	}
	s.last.Store(req.GetTarget())
	if s.loseReply.Swap(false) {
		return nil, status.Error(codes.Unavailable, "connection reset")
	}
	return &tsopb.AdvanceResponse{}, nil
}
