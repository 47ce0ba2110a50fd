package claimtest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
)

// A Link is a plaintext route to etcd on which faults can be staged. It works
// for a client in this process or in another. It is safe for concurrent use.
type Link struct {
	front    *Proxy
	server   *grpc.Server
	serving  sync.WaitGroup
	upstream *grpc.ClientConn

	serviceTime atomic.Int64  // in nanoseconds; see Slow
	inService   chan struct{} // has room for one request; the others wait in order

	mu    sync.Mutex
	traps []*Trap
}

// NewLink returns a link that forwards through client. It listens on host, an address of this
// machine such as 127.0.0.1. Whoever connects to it has client's permissions in etcd.
func NewLink(host string, client *clientv3.Client) (*Link, error) {
	listener, err := listen(loopback)
	if err != nil {
		return nil, err
	}
	l := &Link{upstream: client.ActiveConnection(), inService: make(chan struct{}, 1)}
	if l.front, err = newProxy(host, listener.Addr().String()); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	l.server = grpc.NewServer(grpc.UnknownServiceHandler(l.forward), grpc.WaitForHandlers(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 1, PermitWithoutStream: true}))
	l.serving.Go(func() { _ = l.server.Serve(listener) })
	return l, nil
}

// Link returns a link to the cluster and a client that uses it, until the end
// of the test.
func (c *Cluster) Link(tb testing.TB) (*Link, *clientv3.Client) {
	tb.Helper()
	l, err := NewLink(loopback, c.client)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(l.Close)
	cfg, direct := clientConfig(l.Endpoint()), c.ClientConfig()
	cfg.User, cfg.Password = direct.User, direct.Password
	client, err := cfg.Dial(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = client.Close() })
	return l, client
}

// Endpoint returns the host:port to use in place of etcd's.
func (l *Link) Endpoint() string { return l.front.Addr() }

// Cut stops all traffic without closing anything, as a partition does.
func (l *Link) Cut() { l.front.Cut() }

// Heal ends a cut. What was sent during it arrives late.
func (l *Link) Heal() { l.front.Heal() }

// Slow makes etcd seem overloaded: the link passes on key-value requests one at a time, in order,
// and takes d for each. A request takes that time even if its caller has given up. Zero ends this.
func (l *Link) Slow(d time.Duration) { l.serviceTime.Store(int64(d)) }

func (l *Link) awaitService(method string) {
	if l.serviceTime.Load() > 0 && strings.HasPrefix(method, "/etcdserverpb.KV/") {
		l.inService <- struct{}{}
		time.Sleep(time.Duration(l.serviceTime.Load()))
		<-l.inService
	}
}

// Close closes the link.
func (l *Link) Close() {
	l.Slow(0)
	l.front.Close()
	l.server.Stop()
	l.serving.Wait()
}

// A frame can carry any protobuf message, because protobuf preserves unknown fields.
type frame = emptypb.Empty

func (l *Link) forward(_ any, in grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(in)
	incoming, _ := metadata.FromIncomingContext(in.Context())
	md := incoming.Copy()
	for key := range md {
		if strings.HasPrefix(key, ":") || strings.HasPrefix(key, "grpc-") {
			delete(md, key)
		}
	}
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(in.Context(), md))
	defer cancel()

	first := new(frame)
	if err := in.RecvMsg(first); err != nil {
		return err
	}
	l.awaitService(method)
	if trap := l.takeTrap(Request{Method: method, message: first}); trap != nil {
		return trap.catch(ctx, func(ctx context.Context) error {
			return l.upstream.Invoke(metadata.NewOutgoingContext(ctx, md), method, first, new(frame), grpc.WaitForReady(true))
		})
	}

	out, err := l.upstream.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	// This goroutine ends when the handler returns, because RecvMsg then fails.
	go func() {
		for msg := first; out.SendMsg(msg) == nil; {
			if msg = new(frame); in.RecvMsg(msg) != nil {
				_ = out.CloseSend()
				return
			}
		}
	}()
	for {
		msg := new(frame)
		if err := out.RecvMsg(msg); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := in.SendMsg(msg); err != nil {
			return err
		}
	}
}

// takeTrap removes and returns the first trap that matches.
func (l *Link) takeTrap(r Request) *Trap {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, trap := range l.traps {
		if trap.match(r) {
			l.traps = slices.Delete(l.traps, i, i+1)
			return trap
		}
	}
	return nil
}
