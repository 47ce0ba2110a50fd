package membership

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// checkReadOnly connects, reads the cluster and chooses a step, and repeats that until check
// succeeds or fails with a permanent error. It writes nothing.
func checkReadOnly(ctx context.Context, cfg Config, waitForCluster bool, check func(context.Context, clusterClient, world, step) error) error {
	d, err := readData(cfg.DataDir)
	if err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)
	client, err := dial(ctx, cfg.Cluster, waitForCluster, quiet)
	if err != nil {
		return err
	}
	defer client.Close()
	c := newClusterClient(client, cfg.Cluster)
	return repeat(ctx, store.New(client), quiet, c.withAbsentVotersInError(func(ctx context.Context) error {
		w, err := c.observe(ctx, d)
		if err != nil {
			return err
		}
		next, err := chooseStep(cfg, w)
		if err != nil {
			return err
		}
		return check(ctx, c, w, next)
	}))
}

// Verify waits for the cluster to answer, and returns the member that the data directory belongs
// to. The error wraps [ErrRefused], and says what to do, if the data belongs to another cluster, to
// a removed member, or to a member that is listed as a voter but does not vote, or if the member
// cannot move to cfg's peer URLs. If those URLs differ and the member can move, Verify logs a
// warning: call [Move].
func Verify(ctx context.Context, cfg Config) (self Member, err error) {
	err = checkReadOnly(ctx, cfg, true, func(ctx context.Context, c clusterClient, w world, _ step) error {
		var listed bool
		if self, listed = byID(w.members, w.data.member); !listed {
			return fmt.Errorf("the join in %s is not finished: run it again", cfg.DataDir)
		}
		return c.checkVotes(ctx, cfg, self)
	})
	if err == nil && len(cfg.PeerURLs) > 0 && !self.HasPeerURLs(cfg.PeerURLs) {
		cmp.Or(cfg.Logger, slog.Default()).WarnContext(ctx, "the cluster has other peer URLs for this member", "stored", self.PeerURLs, "given", cfg.PeerURLs)
	}
	return self, err
}

// Plan is a dry run of [Join]: it makes Join's read-only checks, and takes no claims. It returns
// the --initial-cluster that a join would use now.
func Plan(ctx context.Context, cfg Config) (initialCluster string, err error) {
	if err := cfg.Validate(); err != nil {
		return "", err
	}
	err = checkReadOnly(ctx, cfg, false, func(ctx context.Context, c clusterClient, w world, next step) (err error) {
		members, self := w.members, next.member.ID
		if next.kind == stepAdd || next.kind == stepRemove || next.kind == stepStartOver {
			if err := preflight(ctx, cfg, members); err != nil {
				return err
			}
			abandoned := false
			if next.kind == stepRemove {
				joiner, err := claim.Current(ctx, c.client, c.nameKey(next.intent.Name))
				if err != nil {
					return err
				}
				abandoned = !joiner.Held()
			}
			// The joiner has no id yet, so zero stands for it. No real member has that id.
			members = slices.DeleteFunc(members, func(m Member) bool { return (abandoned && m.ID == next.member.ID) || overlap(m.PeerURLs, cfg.PeerURLs) })
			members, self = append(members, Member{PeerURLs: cfg.PeerURLs}), 0
		}
		initialCluster, err = InitialCluster(members, self, cfg.Name)
		return err
	})
	return initialCluster, err
}
