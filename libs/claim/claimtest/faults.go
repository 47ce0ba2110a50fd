package claimtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/internal/store"
)

// Leader waits until a quorum of members agrees on a running leader, and
// returns its number.
func (c *Cluster) Leader(ctx context.Context) (int, error) {
	for {
		for i, leader := range c.members {
			votes := 0
			for _, m := range c.members {
				if leader.etcd != nil && m.etcd != nil && m.etcd.Server.Leader() == leader.etcd.Server.MemberID() {
					votes++
				}
			}
			if votes > len(c.members)/2 {
				return i, nil
			}
		}
		if err := store.Sleep(ctx, 10*time.Millisecond); err != nil {
			return 0, fmt.Errorf("wait for an etcd leader: %w", err)
		}
	}
}

// MoveLeader makes another running member the leader, which extends every lease.
func (c *Cluster) MoveLeader(ctx context.Context) error {
	from, err := c.Leader(ctx)
	if err != nil {
		return err
	}
	leader := c.members[from].etcd.Server
	for i, m := range c.members {
		if i != from && m.etcd != nil {
			return leader.MoveLeader(ctx, uint64(leader.MemberID()), uint64(m.etcd.Server.MemberID()))
		}
	}
	return errors.New("claimtest: moving the leader needs a second running member")
}

// Isolate cuts a running member off from its running peers until the returned
// function is called. Clients still reach it.
func (c *Cluster) Isolate(member int) (heal func()) {
	isolated := c.members[member].etcd.Server
	var heals []func()
	for i, m := range c.members {
		if i != member && m.etcd != nil {
			peer := m.etcd.Server
			isolated.CutPeer(peer.MemberID())
			peer.CutPeer(isolated.MemberID())
			heals = append(heals, func() {
				isolated.MendPeer(peer.MemberID())
				peer.MendPeer(isolated.MemberID())
			})
		}
	}
	return func() {
		for _, undo := range heals {
			undo()
		}
	}
}

// Silence cuts a member off from its clients, without closing their connections,
// until the returned function is called. Its peers still reach it.
func (c *Cluster) Silence(member int) (heal func()) {
	proxy := c.members[member].clients
	proxy.Cut()
	return proxy.Heal
}

// Freeze silences and isolates a running member until the returned function is called.
// To everyone else it looks like a process that got SIGSTOP.
func (c *Cluster) Freeze(member int) (thaw func()) {
	heal, reconnect := c.Silence(member), c.Isolate(member)
	return func() {
		reconnect()
		heal()
	}
}

// Compact discards all history before the present revision.
func (c *Cluster) Compact(ctx context.Context) error {
	resp, err := c.client.Get(ctx, "/claimtest")
	if err != nil {
		return err
	}
	_, err = c.client.Compact(ctx, resp.Header.Revision, clientv3.WithCompactPhysical())
	if errors.Is(err, rpctypes.ErrCompacted) {
		return nil
	}
	return err
}

const ballast = "/claimtest/ballast/"

// Fill writes until etcd raises its NOSPACE alarm.
func (c *Cluster) Fill(ctx context.Context) error {
	if c.cfg.QuotaBytes <= 0 {
		return errors.New("claimtest: set Config.QuotaBytes to fill the cluster")
	}
	value := strings.Repeat("x", 256<<10)
	for i := 0; ; i++ {
		if _, err := c.client.Put(ctx, ballast+strconv.Itoa(i), value); errors.Is(err, rpctypes.ErrNoSpace) {
			break
		} else if err != nil {
			return err
		}
	}
	// The alarm can go through Raft after the write that raised it has failed.
	for {
		alarms, err := c.client.AlarmList(ctx)
		if err != nil || len(alarms.Alarms) > 0 {
			return err
		}
	}
}

// Free undoes [Cluster.Fill] as an operator would: it deletes the keys, compacts, defragments and
// disarms the alarm.
func (c *Cluster) Free(ctx context.Context) error {
	if _, err := c.client.Delete(ctx, ballast, clientv3.WithPrefix()); err != nil {
		return err
	}
	if err := c.Compact(ctx); err != nil {
		return err
	}
	for _, m := range c.members {
		if m.etcd != nil {
			if err := m.etcd.Server.Backend().Defrag(); err != nil {
				return err
			}
		}
	}
	_, err := c.client.AlarmDisarm(ctx, &clientv3.AlarmMember{})
	return err
}

// Backup restarts the cluster to copy its data. The returned function restarts it
// from that copy, which rewinds its keys and its revision as a snapshot does.
func (c *Cluster) Backup(ctx context.Context) (restore func(context.Context) error, err error) {
	copyData := func(ctx context.Context, from, to string) error {
		c.Stop()
		for _, m := range c.members {
			if err := os.RemoveAll(m.dir + to); err != nil {
				return err
			}
			if err := os.CopyFS(m.dir+to, os.DirFS(m.dir+from)); err != nil {
				return err
			}
		}
		return c.Restart(ctx)
	}
	return func(ctx context.Context) error { return copyData(ctx, ".backup", "") }, copyData(ctx, "", ".backup")
}
