package revision_test

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// A flaw is the one property that a proxy breaks.
type flaw string

const (
	none           flaw = "none"
	frozenRevision flaw = "a put reports the revision before it"
	cachedReads    flaw = "every other read repeats the last answer"
	blindSwaps     flaw = "comparisons are ignored"
	lostEvent      flaw = "an event is lost"
	swappedEvents  flaw = "events are out of order"
	noisyReads     flaw = "a read writes"
	earlyExpiry    flaw = "renewals are acknowledged but not made"
	noExpiry       flaw = "leases last an hour"
)

// A proxy is a gRPC server in front of a real etcd.
type proxy struct {
	pb.UnimplementedKVServer
	pb.UnimplementedLeaseServer
	pb.UnimplementedWatchServer
	conn *grpc.ClientConn
	flaw flaw

	cache sync.Map // the last answer, by key
}

func startProxy(t *testing.T, etcd *clientv3.Client, f flaw) *clientv3.Client {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	OK(t, err)
	p, server := &proxy{conn: etcd.ActiveConnection(), flaw: f}, grpc.NewServer()
	pb.RegisterKVServer(server, p)
	pb.RegisterLeaseServer(server, p)
	pb.RegisterWatchServer(server, p)
	Go(t, func() error { return server.Serve(listener) })
	t.Cleanup(server.Stop)
	client, err := etcdflags.Config{Endpoints: []string{listener.Addr().String()}, DialTimeout: time.Minute, Prefix: "/"}.Dial(t.Context())
	OK(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (p *proxy) Put(ctx context.Context, req *pb.PutRequest) (*pb.PutResponse, error) {
	resp, err := pb.NewKVClient(p.conn).Put(ctx, req)
	if err == nil && p.flaw == frozenRevision {
		resp.Header.Revision--
	}
	return resp, err
}

func (p *proxy) Range(ctx context.Context, req *pb.RangeRequest) (*pb.RangeResponse, error) {
	if cached, ok := p.cache.LoadAndDelete(string(req.Key)); ok {
		resp, _ := cached.(*pb.RangeResponse)
		return resp, nil
	}
	if p.flaw == noisyReads {
		if _, err := p.Put(ctx, &pb.PutRequest{Key: []byte("/noise")}); err != nil {
			return nil, err
		}
	}
	resp, err := pb.NewKVClient(p.conn).Range(ctx, req)
	if err == nil && p.flaw == cachedReads {
		p.cache.Store(string(req.Key), resp)
	}
	return resp, err
}

func (p *proxy) DeleteRange(ctx context.Context, req *pb.DeleteRangeRequest) (*pb.DeleteRangeResponse, error) {
	return pb.NewKVClient(p.conn).DeleteRange(ctx, req)
}

func (p *proxy) Txn(ctx context.Context, req *pb.TxnRequest) (*pb.TxnResponse, error) {
	if p.flaw == blindSwaps {
		req.Compare = nil
	}
	return pb.NewKVClient(p.conn).Txn(ctx, req)
}

func (p *proxy) LeaseGrant(ctx context.Context, req *pb.LeaseGrantRequest) (*pb.LeaseGrantResponse, error) {
	asked := req.TTL
	if p.flaw == noExpiry {
		req.TTL = 3600
	}
	resp, err := pb.NewLeaseClient(p.conn).LeaseGrant(ctx, req)
	if err == nil {
		resp.TTL = asked
	}
	return resp, err
}

func (p *proxy) LeaseKeepAlive(in pb.Lease_LeaseKeepAliveServer) error {
	req, err := in.Recv()
	if err != nil {
		return err
	}
	resp := &pb.LeaseKeepAliveResponse{Header: &pb.ResponseHeader{}, ID: req.ID, TTL: 2}
	if p.flaw != earlyExpiry {
		out, err := pb.NewLeaseClient(p.conn).LeaseKeepAlive(in.Context())
		if err == nil {
			err = out.Send(req)
		}
		if err == nil {
			resp, err = out.Recv()
		}
		if err != nil {
			return err
		}
	}
	return in.Send(resp)
}

func (p *proxy) Watch(in pb.Watch_WatchServer) error {
	out, err := pb.NewWatchClient(p.conn).Watch(in.Context())
	if err != nil {
		return err
	}
	go func() {
		for req, err := in.Recv(); err == nil && out.Send(req) == nil; {
			req, err = in.Recv()
		}
	}()
	for {
		resp, err := out.Recv()
		if err != nil {
			return err
		}
		// A watch that catches up gets its events in one response.
		if len(resp.Events) > 3 && p.flaw == lostEvent {
			resp.Events = slices.Delete(resp.Events, 1, 2)
		} else if p.flaw == swappedEvents {
			slices.Reverse(resp.Events)
		}
		if err := in.Send(resp); err != nil {
			return err
		}
	}
}
