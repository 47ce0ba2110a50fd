package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tenure/tenure/libs/claim/membership"
)

// A Running etcd is one that this process runs. Its Start does nothing while it does.
type Running interface {
	membership.Etcd
	Done() <-chan struct{}
	Peers() []string
	Self(context.Context) (self membership.Member, known bool)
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
	// Each try logs in, and what ended the last one is seldom mended in a second.
	for pause := time.Second; errors.Is(err, membership.ErrUnconfirmed) && etcd.Exited() == nil && ctx.Err() == nil; pause = min(2*pause, time.Minute) {
		if errors.Is(err, membership.ErrRefused) {
			cfg.Logger.ErrorContext(ctx, "the join cannot be confirmed", "error", err)
			return nil
		}
		cfg.Logger.WarnContext(ctx, "the join is not confirmed yet", "error", err)
		select {
		case <-time.After(pause):
			err = membership.Join(ctx, cfg, etcd)
		case <-ctx.Done():
		}
	}
	return err
}

// Move is membership.Move, if self has other peer URLs than cfg. Its error gives the alternatives.
func Move(ctx context.Context, cfg membership.Config, self membership.Member) error {
	if self.HasPeerURLs(cfg.PeerURLs) {
		return nil
	}
	err := membership.Move(ctx, cfg)
	if err == nil || errors.Is(err, membership.ErrRefused) {
		return err
	}
	return fmt.Errorf(`cannot change the peer URLs of %v: %w; start it at %s, or run "etcdctl member update %v --peer-urls=%s"`,
		self, err, strings.Join(self.PeerURLs, ","), self.ID, strings.Join(cfg.PeerURLs, ","))
}

// unfit reports whether err says that the member must not run on its data.
func unfit(err error) bool {
	return errors.Is(err, membership.ErrRefused) && !errors.Is(err, membership.ErrProxy)
}

// reconcile checks the member against the member list, and applies its peer URLs within timeout.
func reconcile(ctx context.Context, cfg membership.Config, etcd Running, timeout time.Duration) error {
	if len(cfg.Cluster.Endpoints) == 0 {
		return moveUnaided(ctx, cfg, etcd, timeout)
	}
	// The endpoints may have moved or left since the member joined. They are still waited
	// for, because only they can tell that the data is another cluster's.
	waitCtx, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	var (
		meanwhile sync.WaitGroup
		moveErr   error
	)
	meanwhile.Go(func() {
		select {
		case <-time.After(2 * cfg.Cluster.DialTimeout):
		case <-waitCtx.Done():
			return
		}
		if err := moveUnaided(waitCtx, cfg, etcd, timeout); err != nil && waitCtx.Err() == nil {
			moveErr = err
			stopWaiting()
		}
	})
	self, err := membership.Verify(waitCtx, cfg)
	stopWaiting()
	meanwhile.Wait()
	switch {
	case moveErr != nil:
		return moveErr
	case unfit(err) || ctx.Err() != nil:
		return err
	case err != nil:
		cfg.Logger.WarnContext(ctx, "cannot check that the data and the peer URLs are those in the member list", "error", err)
		return moveUnaided(ctx, cfg, etcd, timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return Move(ctx, cfg, self)
}

// moveUnaided applies the member's peer URLs through the member itself, once that serves.
func moveUnaided(ctx context.Context, cfg membership.Config, etcd Running, timeout time.Duration) error {
	cfg.Cluster.Endpoints = cfg.Cluster.Choose(cfg.ClientURLs)
	self, known := etcd.Self(ctx)
	if !known { // It is another process, which has to be asked.
		var err error
		if self, err = membership.Verify(ctx, cfg); err != nil {
			return nil // Nothing shows that it has moved.
		}
	}
	if self.Learner {
		cfg.Cluster.Endpoints = cfg.Cluster.Choose(etcd.Peers()) // A learner takes no linearizable read.
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return Move(ctx, cfg, self)
}

// Supervise returns nil when ctx ends. It returns an error if etcd stops by itself, if its data
// does not belong in the cluster at cfg's endpoints, or if new peer URLs cannot be applied in moveTime.
func Supervise(ctx context.Context, cfg membership.Config, etcd Running, moveTime time.Duration) error {
	var verifier sync.WaitGroup
	defer verifier.Wait()
	verifyCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	verifier.Go(func() {
		if err := reconcile(verifyCtx, cfg, etcd, moveTime); err != nil {
			stop(err)
		}
	})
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
	cfg.Cluster.Endpoints = append(cfg.Cluster.Choose(peers), cfg.Cluster.Endpoints...)
	if _, err := membership.Verify(ctx, cfg); unfit(err) {
		return err
	}
	return nil
}
