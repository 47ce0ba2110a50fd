package bench

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync/atomic"

	"github.com/pingcap/kvproto/pkg/meta_storagepb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/api/tso"
)

func (r run) startNull() harness.Instance {
	return r.Start("null", "tenure-bench", "null-server").AwaitServing()
}

// ServeNull is the baseline: a default gRPC server that answers PD's client from
// a counter and discards heartbeats, with no clock, storage or election.
func ServeNull(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	pdpb.RegisterPDServer(server, &nullPD{url: "http://" + listener.Addr().String(), header: &pdpb.ResponseHeader{ClusterId: 1}})
	meta_storagepb.RegisterMetaStorageServer(server, &nullStorage{})
	schedulingpb.RegisterSchedulingServiceServer(server, nullScheduling{})
	healthpb.RegisterHealthServer(server, health.NewServer())
	defer context.AfterFunc(ctx, server.Stop)()
	slog.InfoContext(ctx, "serving", "listen_addr", listener.Addr().String())
	return server.Serve(listener)
}

type nullPD struct {
	pdpb.UnimplementedPDServer
	url     string
	header  *pdpb.ResponseHeader
	batches atomic.Int64
}

func (n *nullPD) GetMembers(context.Context, *pdpb.GetMembersRequest) (*pdpb.GetMembersResponse, error) {
	self := &pdpb.Member{Name: "null", MemberId: 1, ClientUrls: []string{n.url}}
	return &pdpb.GetMembersResponse{Header: n.header, Members: []*pdpb.Member{self}, Leader: self}, nil
}

func (n *nullPD) Tso(stream pdpb.PD_TsoServer) error {
	for {
		req, err := stream.Recv()
		if err != nil {
			return err
		}
		last := &pdpb.Timestamp{Physical: n.batches.Add(1), Logical: tso.MaxCount - 1}
		if err := stream.Send(&pdpb.TsoResponse{Header: n.header, Count: req.GetCount(), Timestamp: last}); err != nil {
			return err
		}
	}
}

type nullStorage struct {
	meta_storagepb.UnimplementedMetaStorageServer
}

func (*nullStorage) Get(context.Context, *meta_storagepb.GetRequest) (*meta_storagepb.GetResponse, error) {
	return &meta_storagepb.GetResponse{}, nil
}

type nullScheduling struct {
	schedulingpb.UnimplementedSchedulingServiceServer
}

func (nullScheduling) Heartbeat(stream schedulingpb.SchedulingService_HeartbeatServer) error {
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
