package membership

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// probe makes a linearizable read through the one member at urls.
func probe(ctx context.Context, cluster etcdflags.Config, id ID, urls []string) error {
	cluster.Endpoints = urls
	client, err := cluster.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := request(ctx)
	defer cancel()
	resp, err := client.Get(ctx, newLedger(client, cluster).turnKey())
	if err == nil && ID(resp.Header.MemberId) != id {
		return fmt.Errorf("%s is answered by member %v, not %v", strings.Join(urls, ","), ID(resp.Header.MemberId), id)
	}
	return err
}

// look connects, observes and decides until check is content. It writes nothing.
func look(ctx context.Context, cfg Config, patient bool, check func(context.Context, ledger, world, action) error) error {
	d, err := readData(cfg.DataDir)
	if err != nil {
		return err
	}
	client, err := dial(ctx, cfg, patient)
	if err != nil {
		return err
	}
	defer client.Close()
	l := newLedger(client, cfg.Cluster)
	return persist(ctx, store.New(client), slog.New(slog.DiscardHandler), func(ctx context.Context) error {
		w, err := l.observe(ctx, d)
		if err != nil {
			return err
		}
		next, err := decide(cfg, w)
		if err != nil {
			return err
		}
		return check(ctx, l, w, next)
	})
}

// Verify waits for the cluster to answer, and returns the member that the data
// directory belongs to. If that is another cluster's or a removed member's, the
// error wraps [ErrRefused] and says what to do.
func Verify(ctx context.Context, cfg Config) (self Member, err error) {
	err = look(ctx, cfg, true, func(_ context.Context, _ ledger, w world, _ action) error {
		var listed bool
		if self, listed = byID(w.members, w.data.member); !listed {
			return fmt.Errorf("the join in %s is not finished: run it again", cfg.DataDir)
		}
		return nil
	})
	return self, err
}

// Plan makes the checks of [Join] that change nothing, which leaves out the
// claims. It returns the --initial-cluster that a join would use now.
func Plan(ctx context.Context, cfg Config) (initialCluster string, err error) {
	if err := cfg.Validate(); err != nil {
		return "", err
	}
	err = look(ctx, cfg, false, func(ctx context.Context, l ledger, w world, next action) (err error) {
		members, self := w.members, next.member.ID
		if next.verb == add || next.verb == reap || next.verb == restart {
			if err := preflight(ctx, cfg, members); err != nil {
				return err
			}
			abandoned := false
			if next.verb == reap {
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
