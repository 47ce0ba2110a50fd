package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// longestFreeze is several times as long as a saved timestamp bound lasts, so that a save which
// waits for a frozen member shows as a gap.
const longestFreeze = 12 * time.Second

type members struct {
	lab   *lab.Lab
	nodes []*lab.Node
}

func (m members) etcdLane() lane {
	return lane{name: "etcd", calm: 10 * time.Second, mend: m.check, faults: []fault{
		{memberKilled, func(ctx context.Context, d dice) error { return m.restart(ctx, d, m.nodes[d.IntN(len(m.nodes))]) }},
		{allMembersKilled, func(ctx context.Context, d dice) error { return m.restart(ctx, d, m.nodes...) }},
		{followerFrozen, func(ctx context.Context, d dice) error { return m.freeze(ctx, 1+d.IntN(2), d.upTo(longestFreeze)) }},
		{leaderFrozen, func(ctx context.Context, d dice) error { return m.freeze(ctx, 0, d.upTo(longestFreeze)) }},
		{"etcd leader moved", m.moveLeader}, {"compaction", m.compact}, {"compaction", m.compact},
	}}
}

func (m members) check() error {
	if i := slices.IndexFunc(m.nodes, func(n *lab.Node) bool { return n.Exited() }); i >= 0 {
		return fmt.Errorf("%s exited by itself: %s", m.nodes[i].Name, m.nodes[i].Logged(""))
	}
	return nil
}

func (members) restart(ctx context.Context, d dice, nodes ...*lab.Node) (err error) {
	for _, n := range nodes {
		n.Kill()
	}
	d.wait(ctx, outage/2)
	for _, n := range nodes {
		err = errors.Join(err, n.Start())
	}
	return err
}

// freeze stops the leader if offset is 0, and one of its followers if it is 1 or 2.
func (m members) freeze(ctx context.Context, offset int, length time.Duration) error {
	err := m.lab.FreezeMember(ctx, m.nodes, offset, length)
	if err != nil && ctx.Err() != nil {
		return errMissed
	}
	return err
}

func (m members) moveLeader(ctx context.Context, d dice) error {
	return attempt(ctx, func(ctx context.Context) error {
		leader, err := m.lab.Leader(ctx, m.nodes)
		if err != nil {
			return err
		}
		next, err := m.lab.Client.Status(ctx, m.nodes[(slices.Index(m.nodes, leader)+1+d.IntN(2))%len(m.nodes)].ClientURL)
		if err != nil {
			return err
		}
		client, err := etcdflags.Config{Endpoints: []string{leader.ClientURL}, DialTimeout: time.Second, Prefix: "/"}.Dial(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		_, err = client.MoveLeader(ctx, next.Header.MemberId)
		return err
	})
}

func (m members) compact(ctx context.Context, _ dice) error {
	return attempt(ctx, func(ctx context.Context) error {
		now, err := m.lab.Client.Get(ctx, termKey)
		if err == nil {
			_, err = m.lab.Client.Compact(ctx, now.Header.Revision, clientv3.WithCompactPhysical())
		}
		return err
	})
}

// storesLane keeps the Scheduling service busy with repairs.
func storesLane(fleet *simulator.Fleet) lane {
	return lane{name: "stores", calm: 10 * time.Second, mend: func() error { return nil }, faults: []fault{{"store killed", func(ctx context.Context, d dice) error {
		ids := fleet.Stores()
		id := ids[d.IntN(len(ids))]
		fleet.Kill(id)
		d.wait(ctx, 2*outage)
		fleet.Start(id)
		return nil
	}}}}
}
