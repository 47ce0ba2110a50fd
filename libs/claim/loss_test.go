package claim_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func ended(t *testing.T, c *claim.Claim) error {
	t.Helper()
	Next(t, c.Context().Done())
	return context.Cause(c.Context())
}

func TestDeletedKeyEndsTheClaim(t *testing.T) {
	_, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "holder", longTTL), key)
	Delete(t, etcd.Client(), key)
	Is(t, ended(t, c), claim.ErrRevoked)
}

func TestRevokedLeaseIsReplaced(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "holder", longTTL)
	c := acquire(t, h, key)
	_, err := etcd.Client().Revoke(ctx, current(t, etcd.Client()).Lease)
	OK(t, err)
	Is(t, ended(t, c), claim.ErrRevoked)
	OK(t, acquire(t, h, key).Check())
}

func TestCutOffHolderStopsBeforeItsSuccessorStarts(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	old := acquire(t, newHolder(t, client, "first", shortTTL), key)
	link.Cut()
	defer link.Heal()

	_, err := newHolder(t, etcd.Client(), "second", longTTL).Acquire(ctx, key, nil)
	OK(t, err)
	Is(t, old.Check(), claim.ErrExpired)
}

func TestOwnEntryIsTakenOverAfterAnOutage(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "holder", shortTTL)
	old := acquire(t, h, key)
	etcd.Stop()
	Is(t, ended(t, old), claim.ErrExpired)

	// A restarted etcd gives the old entry its whole TTL again.
	OK(t, etcd.Restart(ctx))
	if c := acquire(t, h, key); c.Token() <= old.Token() {
		t.Errorf("token %d after %d", c.Token(), old.Token())
	}
}

func TestClaimSurvivesTheLossOfEtcdsLeader(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	const ttl = 10 * time.Second
	c := acquire(t, newHolder(t, etcd.Client(), "holder", ttl), key)
	leader, err := etcd.Leader(ctx)
	OK(t, err)
	defer etcd.Isolate(leader)()

	select {
	case <-c.Context().Done():
		t.Fatal(c.Check())
	case <-time.After(ttl): // past any deadline from before the fault
	}
}

func TestFullEtcdKeepsClaimsButGrantsNone(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{QuotaBytes: 4 << 20})
	h := newHolder(t, etcd.Client(), "holder", longTTL)
	c := acquire(t, h, key)
	OK(t, etcd.Fill(ctx))

	_, err := h.Acquire(ctx, "/test/other", nil)
	Is(t, err, rpctypes.ErrNoSpace)
	_, err = c.Txn(ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
	Is(t, err, rpctypes.ErrNoSpace)
	OK(t, c.Check())
	OK(t, c.Release(ctx))

	OK(t, etcd.Free(ctx))
	acquire(t, h, key)
}

func TestRestoredSnapshotIsNoticed(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	restore, err := etcd.Backup(ctx)
	OK(t, err)
	Advance(t, etcd.Client())
	h := newHolder(t, etcd.Client(), "holder", longTTL)
	OK(t, acquire(t, h, key).Release(ctx))

	OK(t, restore(ctx))
	_, err = h.TryAcquire(ctx, key, nil)
	Is(t, err, claim.ErrRewound)
}

func TestObserveFollowsTheHolders(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	entries := make(chan claim.Entry, 8)
	Go(t, func() error { return claim.Observe(ctx, etcd.Client(), key, func(e claim.Entry) { entries <- e }) })
	if e := Next(t, entries); e.Held() {
		t.Fatalf("first saw %+v, want a free key", e)
	}
	c := acquire(t, newHolder(t, etcd.Client(), "holder", longTTL), key)
	if e := Next(t, entries); e.Holder != "holder" || e.Token != c.Token() {
		t.Fatalf("saw %+v, want the claim", e)
	}
	OK(t, c.Release(ctx))
	if e := Next(t, entries); e.Held() {
		t.Fatalf("saw %+v after the release", e)
	}
}

func TestOneStaleReadIsNotARewind(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	// Imitate a member that was paused, and does not have the key yet.
	var reads atomic.Int64
	client := Dial(t, etcd.ClientConfig(), Intercept(func(_ context.Context, _ *pb.RangeRequest, resp *pb.RangeResponse, send func() error) error {
		err := send()
		if err == nil && reads.Add(1) == 1 {
			resp.Header.Revision, resp.Kvs, resp.Count = 1, nil, 0
		}
		return err
	}))
	watches := countWatches(client)
	c := acquire(t, newHolder(t, client, "holder", longTTL), key)
	Eventually(t, "the claim is watched or lost", func() bool { return watches.Load() > 0 || c.Check() != nil })
	_, err := c.Txn(ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
	OK(t, err)
}
