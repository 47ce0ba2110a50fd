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

// Running is an etcd that this process starts and stops: an [Embedded] or a [Process]. Its Start
// does nothing if etcd is running already.
type Running interface {
	membership.Etcd
	Done() <-chan struct{}
	Peers() []string
	Self(context.Context) (self membership.Member, known bool)
}

// Join calls membership.Join with a deadline. If the member may already be a voter when the
// deadline passes, the cluster may need it for its quorum. So Join then keeps trying until ctx
// ends.
func Join(ctx context.Context, deadline time.Time, cfg membership.Config, etcd Running) error {
	firstCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := membership.Join(firstCtx, cfg, etcd)
	if errors.Is(err, membership.ErrUnconfirmed) && len(cfg.Cluster.Endpoints) == 0 {
		cfg.Logger.WarnContext(ctx, "this node's last join was not confirmed; start it with --join again to finish that join")
		return nil
	}
	// Back off: each attempt authenticates again, and the cause is rarely fixed within a second.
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

// Move calls membership.Move if the peer URLs of self differ from those in cfg. If that fails, the
// error tells the user what to do instead.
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

// mustNotRun reports whether err means that the member must not run with its current data.
func mustNotRun(err error) bool {
	return errors.Is(err, membership.ErrRefused) && !errors.Is(err, membership.ErrProxy)
}

// verifyAndUpdatePeerURLs checks that the member belongs to the cluster. If its peer URLs have
// changed, it updates them in the member list within timeout.
func verifyAndUpdatePeerURLs(ctx context.Context, cfg membership.Config, etcd Running, timeout time.Duration) error {
	if len(cfg.Cluster.Endpoints) == 0 {
		return moveViaOwnClientURLs(ctx, cfg, etcd, timeout)
	}
	// The members at cfg's endpoints may have moved or been removed since this member joined. So if
	// they are slow to answer, update the peer URLs through this member's own client URLs.
	// Meanwhile keep waiting for those endpoints: only they can tell whether the data belongs to
	// another cluster.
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
		if err := moveViaOwnClientURLs(waitCtx, cfg, etcd, timeout); err != nil && waitCtx.Err() == nil {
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
	case mustNotRun(err) || ctx.Err() != nil:
		return err
	case err != nil:
		cfg.Logger.WarnContext(ctx, "cannot check the data directory and the peer URLs against the member list", "error", err)
		return moveViaOwnClientURLs(ctx, cfg, etcd, timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return Move(ctx, cfg, self)
}

// moveViaOwnClientURLs updates the member's peer URLs through its own client URLs, once it is
// serving.
func moveViaOwnClientURLs(ctx context.Context, cfg membership.Config, etcd Running, timeout time.Duration) error {
	cfg.Cluster.Endpoints = cfg.Cluster.Choose(cfg.ClientURLs)
	self, known := etcd.Self(ctx)
	if !known { // etcd is a child process, so ask it over the network.
		var err error
		if self, err = membership.Verify(ctx, cfg); err != nil {
			return nil // There is no evidence that the peer URLs have changed.
		}
	}
	if self.Learner {
		cfg.Cluster.Endpoints = cfg.Cluster.Choose(etcd.Peers()) // A learner refuses linearizable reads.
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return Move(ctx, cfg, self)
}

// Supervise watches a running etcd, and returns nil when ctx ends. It returns an error if etcd
// stops by itself, if its data does not belong to the cluster at cfg's endpoints, or if new peer
// URLs cannot be applied within moveTimeout.
func Supervise(ctx context.Context, cfg membership.Config, etcd Running, moveTimeout time.Duration) error {
	var verifier sync.WaitGroup
	defer verifier.Wait()
	verifyCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	verifier.Go(func() {
		if err := verifyAndUpdatePeerURLs(verifyCtx, cfg, etcd, moveTimeout); err != nil {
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
		return cmp.Or(explainStop(ctx, cfg, etcd.Peers()), etcd.Exited())
	}
}

// explainStop asks the cluster whether the member stopped because it was removed.
func explainStop(ctx context.Context, cfg membership.Config, peers []string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*cfg.Cluster.DialTimeout)
	defer cancel()
	cfg.Cluster.Endpoints = append(cfg.Cluster.Choose(peers), cfg.Cluster.Endpoints...)
	if _, err := membership.Verify(ctx, cfg); mustNotRun(err) {
		return err
	}
	return nil
}
