// Package unguarded has the two services, an etcd join, an operator and an election controller,
// written the usual way for the races to break. Do not copy it.
package unguarded

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/services/host"
)

// A Service stands in for tso or scheduling, with the same flags, etcd keys and protocol.
type Service struct {
	host.Config
	// Program is "tso" or "scheduling".
	Program string
	// CreateIfAbsent registers with a transaction, retried for one TTL, in place
	// of a plain Put.
	CreateIfAbsent bool
}

// Run serves until ctx ends.
func (t Service) Run(ctx context.Context) error {
	etcd, err := t.Etcd.Dial(ctx)
	if err != nil {
		return err
	}
	defer etcd.Close()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", t.ListenAddr)
	if err != nil {
		return err
	}
	root := t.Etcd.Under(t.Program + "/")
	in := &instance{
		Service: t, etcd: etcd, root: root, work: &oracle{etcd: etcd, key: root + "bound"},
		entry: root + "instances/" + cmp.Or(t.AdvertiseAddr, listener.Addr().String()),
	}
	if t.Program == "scheduling" {
		in.work = &scheduler{etcd: etcd, key: root + "settings"}
	}
	server := grpc.NewServer()
	in.work.register(server)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer server.Stop()
	serving.Go(func() { _ = server.Serve(listener) })
	t.Logger.InfoContext(ctx, "serving", "listen_addr", listener.Addr().String())

	for ctx.Err() == nil {
		if err := in.session(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	// Deregister by name, whoever has the name now.
	leaveCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.LeaseTTL)
	defer cancel()
	_, err = etcd.Delete(leaveCtx, in.entry)
	return err
}

type instance struct {
	Service
	etcd        *clientv3.Client
	root, entry string
	work        interface {
		register(grpc.ServiceRegistrar)
		lead(ctx context.Context, token int64) error
	}
}

// session registers, campaigns and leads until the session is done.
func (in *instance) session(ctx context.Context) error {
	session, err := concurrency.NewSession(in.etcd, concurrency.WithTTL(int(in.LeaseTTL.Seconds())))
	if err != nil {
		return err
	}
	defer session.Close()
	_, span := in.startSpan(ctx, "claim.acquire", in.entry)
	if err := endSpan(span, "acquired", in.register(ctx, session.Lease())); err != nil {
		return err
	}
	in.Logger.InfoContext(ctx, "campaigning")
	election := concurrency.NewElection(session, in.root+"primary")
	ctx, span = in.startSpan(ctx, "election.campaign", in.root+"primary")
	if err := endSpan(span, "won", election.Campaign(ctx, in.Name)); err != nil {
		return err
	}
	ctx, span = in.startSpan(ctx, "election.term", in.root+"primary")
	defer span.End()
	in.Logger.InfoContext(ctx, "term began")

	termCtx, cancel := context.WithCancel(session.Ctx())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	in.Logger.InfoContext(ctx, "term ended", slog.Any("error", in.work.lead(termCtx, election.Rev())))
	return nil
}

// The spans have the same names as libs/claim's, so that the report draws both alike.
func (in *instance) startSpan(ctx context.Context, name, key string) (context.Context, trace.Span) {
	return otel.Tracer("unguarded").Start(ctx, name, trace.WithAttributes(attribute.String("key", key), attribute.String("holder", in.Name)))
}

func endSpan(span trace.Span, outcome string, err error) error {
	if err == nil {
		span.SetAttributes(attribute.String("outcome", outcome))
	}
	span.End()
	return err
}

func (in *instance) register(ctx context.Context, lease clientv3.LeaseID) error {
	var absent []clientv3.Cmp
	if in.CreateIfAbsent {
		absent = append(absent, clientv3.Compare(clientv3.CreateRevision(in.entry), "=", 0))
	}
	for deadline := time.Now().Add(in.LeaseTTL); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		resp, err := in.etcd.Txn(ctx).If(absent...).Then(clientv3.OpPut(in.entry, in.Name, clientv3.WithLease(lease))).Commit()
		if err != nil || resp.Succeeded {
			return err
		}
		in.Logger.InfoContext(ctx, "waiting for an earlier claim to expire")
	}
	return fmt.Errorf("the address is still taken after one TTL (%v)", in.LeaseTTL)
}
