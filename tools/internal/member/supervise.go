package member

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/claim/membership"
)

// A Running etcd is one that this process runs. Its Start does nothing while it does.
type Running interface {
	membership.Etcd
	Done() <-chan struct{}
	Peers() []string
}

// Join is membership.Join until a deadline. A member that may be a voter by then
// is not given up, since the cluster may need it: its join goes on until ctx ends.
func Join(ctx context.Context, deadline time.Time, cfg membership.Config, etcd Running) error {
	firstCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := membership.Join(firstCtx, cfg, etcd)
	if errors.Is(err, membership.ErrUnconfirmed) && len(cfg.Cluster.Endpoints) == 0 {
		cfg.Logger.WarnContext(ctx, "the last join was not confirmed; start it with --join again to finish that")
		return nil
	}
	for errors.Is(err, membership.ErrUnconfirmed) && etcd.Exited() == nil && ctx.Err() == nil {
		cfg.Logger.WarnContext(ctx, "the join is not confirmed yet", "error", err)
		time.Sleep(time.Second)
		err = membership.Join(ctx, cfg, etcd)
	}
	return err
}

// Supervise returns nil when ctx ends, and an error if etcd stops by itself or
// its data does not belong in the cluster at cfg's endpoints.
func Supervise(ctx context.Context, cfg membership.Config, etcd Running) error {
	var verifier sync.WaitGroup
	defer verifier.Wait()
	verifyCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if len(cfg.Cluster.Endpoints) > 0 {
		verifier.Go(func() {
			if _, err := membership.Verify(verifyCtx, cfg); errors.Is(err, membership.ErrRefused) {
				stop(err)
			} else if err != nil && verifyCtx.Err() == nil {
				cfg.Logger.WarnContext(ctx, "cannot check that the data belongs to the cluster", "error", err)
			}
		})
	}
	select {
	case <-verifyCtx.Done():
		if ctx.Err() != nil {
			return nil
		}
		return context.Cause(verifyCtx)
	case <-etcd.Done():
		return cmp.Or(explain(ctx, cfg, etcd.Peers()), etcd.Exited())
	}
}

// explain asks the cluster whether the member stopped because it was removed.
func explain(ctx context.Context, cfg membership.Config, peers []string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*cfg.Cluster.DialTimeout)
	defer cancel()
	cfg.Cluster.Endpoints = append(peers, cfg.Cluster.Endpoints...)
	if _, err := membership.Verify(ctx, cfg); errors.Is(err, membership.ErrRefused) {
		return err
	}
	return nil
}
