package member

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/tenure/tenure/libs/claim/membership"
)

// A Running etcd is one that this process runs.
type Running interface {
	membership.Etcd
	Done() <-chan struct{}
	Peers() []string
}

// Join is membership.Join, but a member that may be a voter counts as joined: the
// cluster may need it, so it must go on running.
func Join(ctx context.Context, cfg membership.Config, etcd Running) error {
	err := membership.Join(ctx, cfg, etcd)
	if errors.Is(err, membership.ErrUnconfirmed) && etcd.Exited() == nil {
		cfg.Logger.WarnContext(ctx, "the join is not confirmed; a restart resumes it", "error", err)
		return nil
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
