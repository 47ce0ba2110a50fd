// Package unguarded has the two services, an etcd join, a fleet, an operator and an election
// controller, written the usual way for the races to break. Do not copy it.
package unguarded

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/api/tsopb"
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

	etcd                     *clientv3.Client
	registryKey, electionKey string
	// lead does the primary's work until ctx ends.
	lead func(ctx context.Context, token int64) error
}

// Run serves until ctx ends.
func (svc *Service) Run(ctx context.Context) error { return harness.Run(ctx, svc.run) }

func (svc *Service) run(s *harness.Scope) {
	etcd, err := svc.Etcd.Dial(s.Ctx)
	s.Must(err)
	defer etcd.Close()
	listener, err := new(net.ListenConfig).Listen(s.Ctx, "tcp", svc.ListenAddr)
	s.Must(err)
	root, address := svc.Etcd.Under(svc.Program+"/"), cmp.Or(svc.AdvertiseAddr, listener.Addr().String())
	svc.etcd, svc.registryKey, svc.electionKey = etcd, root+"instances/"+address, root+"primary"

	server := grpc.NewServer()
	defer server.Stop()
	if svc.Program == "scheduling" {
		work := &scheduler{etcd: etcd, key: root + "settings"}
		schedulingpb.RegisterSchedulingServiceServer(server, work)
		svc.lead = work.lead
	} else {
		work := &oracle{etcd: etcd, key: root + "bound"}
		tsopb.RegisterTimestampServiceServer(server, work)
		svc.lead = work.lead
	}
	s.Go(func() { _ = server.Serve(listener) })
	svc.Logger.InfoContext(s.Ctx, "serving", "listen_addr", listener.Addr().String())

	for s.Ctx.Err() == nil {
		if err := svc.session(s.Ctx); s.Ctx.Err() == nil {
			s.Must(err)
		}
	}
	// The usual mistake: delete the registration by its key, even if another instance now holds it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Ctx), svc.LeaseTTL)
	defer cancel()
	_, err = etcd.Delete(ctx, svc.registryKey)
	s.Must(err)
}

// session registers, campaigns and leads until the session is done.
func (svc *Service) session(ctx context.Context) error {
	session, err := concurrency.NewSession(svc.etcd, concurrency.WithTTL(int(svc.LeaseTTL.Seconds())))
	if err != nil {
		return err
	}
	defer session.Close()
	_, span := startSpan(ctx, "claim.acquire", svc.registryKey, svc.Name)
	if err := endSpan(span, "acquired", svc.register(ctx, session.Lease())); err != nil {
		return err
	}
	svc.Logger.InfoContext(ctx, "campaigning")
	election := concurrency.NewElection(session, svc.electionKey)
	ctx, span = startSpan(ctx, "election.campaign", svc.electionKey, svc.Name)
	if err := endSpan(span, "won", election.Campaign(ctx, svc.Name)); err != nil {
		return err
	}
	ctx, span = startSpan(ctx, "election.term", svc.electionKey, svc.Name)
	defer span.End()
	svc.Logger.InfoContext(ctx, "term began")

	termCtx, cancel := context.WithCancel(session.Ctx())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	svc.Logger.InfoContext(ctx, "term ended", "error", svc.lead(termCtx, election.Rev()))
	return nil
}

// startSpan is given the same span names as libs/claim uses, so that the report draws both alike.
func startSpan(ctx context.Context, name, key, holder string) (context.Context, trace.Span) {
	return otel.Tracer("unguarded").Start(ctx, name, trace.WithAttributes(attribute.String("key", key), attribute.String("holder", holder)))
}

func endSpan(span trace.Span, outcome string, err error) error {
	if err == nil {
		span.SetAttributes(attribute.String("outcome", outcome))
	}
	span.End()
	return err
}

func (svc *Service) register(ctx context.Context, lease clientv3.LeaseID) error {
	var absent []clientv3.Cmp
	if svc.CreateIfAbsent {
		absent = append(absent, clientv3.Compare(clientv3.CreateRevision(svc.registryKey), "=", 0))
	}
	for deadline := time.Now().Add(svc.LeaseTTL); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		resp, err := svc.etcd.Txn(ctx).If(absent...).Then(clientv3.OpPut(svc.registryKey, svc.Name, clientv3.WithLease(lease))).Commit()
		if err != nil || resp.Succeeded {
			return err
		}
		svc.Logger.InfoContext(ctx, "waiting for an earlier claim to expire")
	}
	return fmt.Errorf("the address is still taken after one TTL (%v)", svc.LeaseTTL)
}
