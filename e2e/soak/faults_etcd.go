package soak

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
)

// longestFreeze is several times as long as a saved timestamp bound lasts. So if saving the next
// bound waits for a frozen member, callers see a gap.
const longestFreeze = 12 * time.Second

func (p *platform) etcdInjector() injector {
	faults := []fault{
		{memberKilled, func(ctx context.Context, rng random) bool {
			return restartMembers(ctx, rng, p.nodes[rng.IntN(len(p.nodes))])
		}},
		{allMembersKilled, func(ctx context.Context, rng random) bool { return restartMembers(ctx, rng, p.nodes...) }},
		{followerFrozen, func(ctx context.Context, rng random) bool {
			return p.nodes.Freeze(ctx, 1+rng.IntN(2), rng.upTo(longestFreeze)) == nil
		}},
		{leaderFrozen, func(ctx context.Context, rng random) bool {
			return p.nodes.Freeze(ctx, 0, rng.upTo(longestFreeze)) == nil
		}},
		{"etcd leader moved", p.moveLeader},
		{"compaction", p.compact}, {"compaction", p.compact}, // twice as often as the others
	}
	return injector{part: "etcd", faults: faults, maxPause: 10 * time.Second, check: func() error { return checkRunning(p.nodes) }}
}

func checkRunning(nodes harness.Nodes) error {
	for _, n := range nodes {
		if n.Exited() {
			return fmt.Errorf("%s exited by itself: %s", n.Name, n.Logged(""))
		}
	}
	return nil
}

func restartMembers(ctx context.Context, rng random, nodes ...*harness.Node) bool {
	for _, n := range nodes {
		n.Kill()
	}
	rng.wait(ctx, longestFault/2)
	for _, n := range nodes {
		n.Start()
	}
	return true
}

func (p *platform) moveLeader(ctx context.Context, rng random) bool {
	return attempt(ctx, func(ctx context.Context) error { return p.nodes.MoveLeader(ctx, 1+rng.IntN(2)) })
}

func (p *platform) compact(ctx context.Context, _ random) bool {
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
	kill := func(ctx context.Context, rng random) bool {
		ids := p.fleet.Stores()
		id := ids[rng.IntN(len(ids))]
		p.fleet.Kill(id)
		rng.wait(ctx, 2*longestFault)
		p.fleet.Start(id)
		return true
	}
	return injector{part: "stores", maxPause: 10 * time.Second, check: func() error { return nil }, faults: []fault{{"store killed", kill}}}
}
