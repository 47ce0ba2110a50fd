package soak

import (
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
)

// longestFreeze is several times as long as a saved timestamp bound lasts. So if saving the next
// bound waits for a frozen member, callers see a gap.
const longestFreeze = 12 * time.Second

func (p *platform) etcdInjector() injector {
	return injector{part: "etcd", maxPause: 10 * time.Second, afterPause: p.checkMembers, faults: []fault{
		{memberKilled, func(ctx context.Context, rng random) error {
			return restartMembers(ctx, rng, p.nodes[rng.IntN(len(p.nodes))])
		}},
		{allMembersKilled, func(ctx context.Context, rng random) error { return restartMembers(ctx, rng, p.nodes...) }},
		{followerFrozen, func(ctx context.Context, rng random) error {
			return p.freezeMember(ctx, 1+rng.IntN(2), rng.upTo(longestFreeze))
		}},
		{leaderFrozen, func(ctx context.Context, rng random) error { return p.freezeMember(ctx, 0, rng.upTo(longestFreeze)) }},
		{"etcd leader moved", p.moveLeader},
		{"compaction", p.compact}, {"compaction", p.compact}, // twice as often as the others
	}}
}

func (p *platform) checkMembers() error {
	if i := slices.IndexFunc(p.nodes, func(n *harness.Node) bool { return n.Exited() }); i >= 0 {
		return fmt.Errorf("%s exited by itself: %s", p.nodes[i].Name, p.nodes[i].Logged(""))
	}
	return nil
}

func restartMembers(ctx context.Context, rng random, nodes ...*harness.Node) error {
	for _, n := range nodes {
		n.Kill()
	}
	rng.wait(ctx, longestFault/2)
	for _, n := range nodes {
		n.Start()
	}
	return nil
}

// freezeMember stops the leader if offset is 0, and one of its followers if it is 1 or 2.
func (p *platform) freezeMember(ctx context.Context, offset int, length time.Duration) error {
	err := p.nodes.Freeze(ctx, offset, length)
	if err != nil && ctx.Err() != nil {
		return errMissed
	}
	return err
}

func (p *platform) moveLeader(ctx context.Context, rng random) error {
	return attempt(ctx, func(ctx context.Context) error { return p.nodes.MoveLeader(ctx, 1+rng.IntN(2)) })
}

func (p *platform) compact(ctx context.Context, _ random) error {
	return attempt(ctx, func(ctx context.Context) error {
		now, err := p.Client.Get(ctx, termKey)
		if err == nil {
			_, err = p.Client.Compact(ctx, now.Header.Revision, clientv3.WithCompactPhysical())
		}
		return err
	})
}

// storeInjector kills simulated stores, to keep the Scheduling service busy with repairs.
func (p *platform) storeInjector() injector {
	kill := func(ctx context.Context, rng random) error {
		ids := p.fleet.Stores()
		id := ids[rng.IntN(len(ids))]
		p.fleet.Kill(id)
		rng.wait(ctx, 2*longestFault)
		p.fleet.Start(id)
		return nil
	}
	return injector{part: "stores", maxPause: 10 * time.Second, afterPause: func() error { return nil }, faults: []fault{{"store killed", kill}}}
}
