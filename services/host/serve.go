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

// serve is the life of a registered instance.
func (in *Instance) serve(ctx context.Context, listener net.Listener) (err error) {
	if in.clusterID, err = in.loadIdentity(ctx); err != nil {
		return err
	}
	service, err := in.spec.New(ctx, in)
	if err != nil {
		return err
	}
	candidate, err := election.New(in.etcd, in.Key("primary"),
		election.Config{Name: in.name, Address: in.address, Term: in.cfg.Term, Logger: in.log})
	if err != nil {
		return err
	}
	server, err := in.newServer(service, candidate)
	if err != nil {
		return err
	}

	// The first task to fail ends the campaign. The tasks themselves outlast it,
	// so that the successor can be seen and named.
	campaign, withdraw := context.WithCancelCause(ctx)
	defer withdraw(nil)
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	defer server.Stop()

	listed := make(chan struct{})
	tasks.Go(func() { withdraw(in.followInstances(background, sync.OnceFunc(func() { close(listed) }))) })
	tasks.Go(func() { withdraw(in.followPrimary(background)) })
	tasks.Go(func() { withdraw(in.monitor(background)) })
	select {
	case <-listed:
	case <-campaign.Done():
		return context.Cause(campaign)
	}
	tasks.Go(func() { withdraw(server.Serve(listener)) })
	in.log.InfoContext(ctx, "serving", "listen_addr", listener.Addr().String(), "address", in.address)
	in.status.enter(serving)
	defer context.AfterFunc(campaign, func() { in.status.enter(stopping) })()

	var leftAsPrimary atomic.Bool
	err = candidate.Run(campaign, func(ctx context.Context, term *election.Term) error {
		defer func() { leftAsPrimary.Store(campaign.Err() != nil) }()
		in.token.Store(int64(term.Token()))
		defer in.token.Store(0)
		// The monitor may not have looked since the keys were deleted.
		if err := in.checkIdentity(ctx); err != nil {
			return err
		}
		return service.Lead(ctx, term)
	})
	in.status.enter(stopping)
	if err == nil && !errors.Is(context.Cause(campaign), context.Cause(ctx)) {
		err = context.Cause(campaign)
	}
	if leftAsPrimary.Load() {
		time.Sleep(drainTime)
	}
	in.log.InfoContext(ctx, "closing")
	return err
}
