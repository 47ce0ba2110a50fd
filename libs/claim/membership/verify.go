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

// look connects, observes and decides until check is content. It writes nothing.
func look(ctx context.Context, cfg Config, patient bool, check func(context.Context, ledger, world, step) error) error {
	d, err := readData(cfg.DataDir)
	if err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)
	client, err := dial(ctx, cfg.Cluster, patient, quiet)
	if err != nil {
		return err
	}
	defer client.Close()
	l := newLedger(client, cfg.Cluster)
	return persist(ctx, store.New(client), quiet, l.namingAbsent(func(ctx context.Context) error {
		w, err := l.observe(ctx, d)
		if err != nil {
			return err
		}
		next, err := chooseStep(cfg, w)
		if err != nil {
			return err
		}
		return check(ctx, l, w, next)
	}))
}

// Verify waits for the cluster to answer, and returns the member that the data
// directory belongs to. The error wraps [ErrRefused] and says what to do if that is
// another cluster's, a removed member's, or a voter's that does not vote, or if the
// member cannot move to cfg's peer URLs. If it can, Verify warns: call [Move].
func Verify(ctx context.Context, cfg Config) (self Member, err error) {
	err = look(ctx, cfg, true, func(ctx context.Context, l ledger, w world, _ step) error {
		var listed bool
		if self, listed = byID(w.members, w.data.member); !listed {
			return fmt.Errorf("the join in %s is not finished: run it again", cfg.DataDir)
		}
		return l.checkVotes(ctx, cfg, self)
	})
	if err == nil && len(cfg.PeerURLs) > 0 && !self.HasPeerURLs(cfg.PeerURLs) {
		cmp.Or(cfg.Logger, slog.Default()).WarnContext(ctx, "the cluster has other peer URLs for this member", "stored", self.PeerURLs, "given", cfg.PeerURLs)
	}
	return self, err
}

// Plan makes the checks of [Join] that change nothing, which leaves out the
// claims. It returns the --initial-cluster that a join would use now.
func Plan(ctx context.Context, cfg Config) (initialCluster string, err error) {
	if err := cfg.Validate(); err != nil {
		return "", err
	}
	err = look(ctx, cfg, false, func(ctx context.Context, l ledger, w world, next step) (err error) {
		members, self := w.members, next.member.ID
		if next.kind == stepAdd || next.kind == stepRemove || next.kind == stepStartOver {
			if err := preflight(ctx, cfg, members); err != nil {
				return err
			}
			abandoned := false
			if next.kind == stepRemove {
				joiner, err := claim.Current(ctx, l.client, l.nameKey(next.intent.Name))
				if err != nil {
					return err
				}
				abandoned = !joiner.Held()
			}
			// No member has id zero.
			members = slices.DeleteFunc(members, func(m Member) bool { return (abandoned && m.ID == next.member.ID) || overlap(m.PeerURLs, cfg.PeerURLs) })
			members, self = append(members, Member{PeerURLs: cfg.PeerURLs}), 0
		}
		initialCluster, err = InitialCluster(members, self, cfg.Name)
		return err
	})
	return initialCluster, err
}
