package scheduling_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	client "github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/services/internal/hosttest"
	"github.com/tenure/tenure/services/scheduling"
)

const root = "/tenure/scheduling/"

type fixture struct{ *hosttest.Fixture }

func newFixture(t *testing.T) fixture { return fixture{hosttest.New(t, claimtest.Config{})} }

// An instance is a running host with two clients. Client follows the primary, and direct calls only
// this instance.
type instance struct {
	*hosttest.Host
	*client.Client
	conn   *grpc.ClientConn
	direct pb.SchedulingServiceClient
}

func (f fixture) start(name string, flags ...string) instance {
	f.Helper()
	h := f.Start(scheduling.Spec(), name, flags...)
	c, err := client.New(client.Config{Endpoints: []string{h.Address()}})
	f.OK(err)
	f.Cleanup(c.Close)
	_, err = c.Settings(f.Ctx)
	f.OK(err)
	conn := h.Dial()
	return instance{h, c, conn, pb.NewSchedulingServiceClient(conn)}
}

func (f fixture) refused(err error, code codes.Code, text string) {
	f.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), text) {
		f.Fatalf("got %v, want %v and %q", err, code, text)
	}
}

func (f fixture) stored(name string) string {
	f.Helper()
	resp, err := f.Etcd.Client().Get(f.Ctx, root+name)
	f.OK(err)
	if len(resp.Kvs) == 0 {
		return ""
	}
	return string(resp.Kvs[0].Value)
}

// A stream is a store's heartbeat stream, on which the test sends each message itself.
type stream struct {
	pb.SchedulingService_HeartbeatClient
	f     fixture
	close context.CancelFunc
}

func describe(id uint64) *pb.Store {
	return &pb.Store{Id: id, Address: fmt.Sprint("store-", id), CapacityBytes: 1 << 40}
}

func (f fixture) open(in instance, hello *pb.HeartbeatRequest) (stream, error) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Ctx)
	f.Cleanup(cancel)
	raw, err := in.direct.Heartbeat(ctx)
	f.OK(err)
	f.OK(raw.Send(hello))
	_, err = raw.Recv()
	return stream{raw, f, cancel}, err
}

// connect admits the stores 1 to n, and returns their streams by id.
func (f fixture) connect(in instance, n uint64) map[uint64]stream {
	f.Helper()
	streams := map[uint64]stream{}
	for id := uint64(1); id <= n; id++ {
		var err error
		streams[id], err = f.open(in, &pb.HeartbeatRequest{Store: describe(id), Incarnation: 1, AnswersInventory: true})
		f.OK(err)
	}
	return streams
}

func (s stream) report(regions ...*pb.Region) {
	s.f.Helper()
	s.f.OK(s.Send(&pb.HeartbeatRequest{Regions: regions}))
}

// next returns the next command or refusal, or how the stream ended.
func (s stream) next() (resp *pb.HeartbeatResponse, err error) {
	for err == nil && resp.GetCommand() == nil && resp.GetRefusal() == nil {
		resp, err = s.Recv()
	}
	return resp, err
}

// count waits until the store is asked for an inventory, and answers with a count of its replicas.
func (s stream) count(replicas uint64) {
	s.f.Helper()
	for {
		resp, err := s.Recv()
		s.f.OK(err)
		if request := resp.GetInventoryRequest(); request != 0 {
			s.f.OK(s.Send(&pb.HeartbeatRequest{Inventory: &pb.Inventory{Request: request, Replicas: &replicas}}))
			return
		}
	}
}

// region returns a region that the first of its voters leads.
func region(id uint64, start, end string, voters ...uint64) *pb.Region {
	r := &pb.Region{Id: id, StartKey: []byte(start), EndKey: []byte(end), Epoch: &pb.Epoch{Version: 1, ConfVersion: 1}, LeaderStoreId: voters[0]}
	for _, store := range voters {
		r.Peers = append(r.Peers, &pb.Peer{StoreId: store})
	}
	return r
}
