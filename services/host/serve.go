package host

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/libs/claim/election"
)

// drainTime is how long a former primary redirects its clients before it closes.
const drainTime = 500 * time.Millisecond

// serve runs a registered instance: it serves gRPC and campaigns until ctx ends or a task fails.
func (in *Instance) serve(ctx context.Context, listener net.Listener) (err error) {
	if in.clusterID, err = in.loadIdentity(ctx); err != nil {
		return err
	}
	service, err := in.spec.New(ctx, in)
	if err != nil {
		return err
	}
	candidate, err := election.New(in.etcd, in.primaryKey(),
		election.Config{Name: in.name, Address: in.address, Term: in.cfg.Term, Logger: in.log})
	if err != nil {
		return err
	}
	server, err := in.newServer(service)
	if err != nil {
		return err
	}

	// The first background task to fail ends the campaign. The tasks run on after the campaign, so
	// that a former primary can still learn of its successor and redirect clients to it.
	campaign, endCampaign := context.WithCancelCause(ctx)
	defer endCampaign(nil)
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	defer server.Stop()

	listed := make(chan struct{})
	tasks.Go(func() { endCampaign(in.followInstances(background, sync.OnceFunc(func() { close(listed) }))) })
	tasks.Go(func() { endCampaign(in.followPrimary(background)) })
	tasks.Go(func() { endCampaign(in.monitor(background)) })
	tasks.Go(func() { in.stepDownWhenStalled(background) })
	select {
	case <-listed:
	case <-campaign.Done():
		return context.Cause(campaign)
	}
	in.update(func() { in.view.lastGoodPoll = time.Now() }) // etcd has just answered.
	tasks.Go(func() { endCampaign(server.Serve(listener)) })
	in.log.InfoContext(ctx, "serving", "listen_addr", listener.Addr().String(), "address", in.address)
	in.enterPhase(serving)
	defer context.AfterFunc(campaign, func() { in.enterPhase(stopping) })()

	var leftAsPrimary atomic.Bool
	err = candidate.Run(campaign, func(ctx context.Context, term *election.Term) error {
		defer func() { leftAsPrimary.Store(campaign.Err() != nil) }()
		return in.lead(ctx, service, term)
	})
	in.enterPhase(stopping)
	if err == nil && !errors.Is(context.Cause(campaign), context.Cause(ctx)) {
		err = context.Cause(campaign)
	}
	if leftAsPrimary.Load() {
		time.Sleep(drainTime)
	}
	in.log.InfoContext(ctx, "closing")
	return err
}

// lead runs the service for one term.
func (in *Instance) lead(ctx context.Context, service Service, term *election.Term) error {
	in.update(func() { in.term = term })
	defer in.update(func() {
		in.term = nil
		in.endStall(ctx)
	})
	// The keys may have been deleted since the monitor last polled.
	if err := in.Essential(ctx, "check the cluster id", func() error {
		_, err := in.checkIdentity(ctx)
		return err
	}); err != nil {
		return err
	}
	return service.Lead(ctx, term)
}
