package claim_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// freezeFollower freezes one member of three, which client is connected to.
func freezeFollower(t *testing.T, etcd *claimtest.Cluster, client *clientv3.Client) (thaw func()) {
	t.Helper()
	ReachAll(t, client, 3)
	leader, err := etcd.Leader(Context(t))
	OK(t, err)
	return etcd.Freeze((leader + 1) % 3)
}

func TestNoRequestOfAClaimWaitsOutASilentMember(t *testing.T) {
	for name, dial := range Dialers {
		t.Run(name, func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{Members: 3})
			var timedOut atomic.Int64
			client := dial(t, etcd.ClientConfig(), Intercept(func(ctx context.Context, _, _ any, send func() error) error {
				err := send()
				if ctx.Err() == context.DeadlineExceeded {
					timedOut.Add(1)
				}
				return err
			}))
			thaw := freezeFollower(t, etcd, client)
			defer thaw()

			for i := range 6 {
				h := newHolder(t, client, "holder", longTTL)
				c := acquire(t, h, fmt.Sprint(key, i))
				e, err := claim.Current(ctx, client, c.Key())
				OK(t, err)
				if e.Token != c.Token() {
					t.Errorf("etcd has %+v, want token %d", e, c.Token())
				}
				OK(t, c.Release(ctx))
				OK(t, h.Close())
			}
			if n := timedOut.Load(); n > 0 {
				t.Errorf("%d requests were waited for until their time limit", n)
			}
		})
	}
}

func TestCommitsAvoidASilentMemberUntilItAnswers(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	var sent atomic.Int64
	client := Dial(t, etcd.ClientConfig(), Intercept(func(_ context.Context, txn *pb.TxnRequest, _ *pb.TxnResponse, send func() error) error {
		err := send()
		if err == nil && string(txn.Success[0].GetRequestPut().GetKey()) == dataKey {
			sent.Add(1)
		}
		return err
	}))
	c := acquire(t, newHolder(t, client, "holder", longTTL), key)
	answered := map[uint64]bool{}
	commit := func() {
		t.Helper()
		// etcd's own client would give up on the member only with its connection, after 13s.
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		resp, err := c.Txn(ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
		OK(t, err)
		answered[resp.Header.MemberId] = true
	}

	thaw := freezeFollower(t, etcd, client)
	// A busy client notices the frozen member when one of its reads gets stuck there.
	for range 3 {
		current(t, client)
	}
	const commits = 30
	for range commits {
		commit()
	}
	if n := sent.Load(); n != commits {
		t.Errorf("%d commits were sent %d times", commits, n)
	}

	thaw()
	// Do not pause between commits: an idle client's write goes to the member that answers first.
	for len(answered) < 3 {
		commit()
	}
}

func TestWritesSpreadOverAllMembersAfterASlowSpell(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	client := Dial(t, etcd.ClientConfig())
	ReachAll(t, client, 3)
	time.Sleep(300 * time.Millisecond) // long enough for the client to count as idle
	write := func() (member uint64) {
		resp, err := client.Put(ctx, dataKey, "v")
		OK(t, err)
		return resp.Header.MemberId
	}
	// Writes that are 200 ms apart keep one member fresh, and let the others go stale.
	for range 4 {
		write()
		time.Sleep(200 * time.Millisecond)
	}
	for answered := map[uint64]bool{}; len(answered) < 3; {
		answered[write()] = true
	}
}

func TestWaitingWriteProbesAgainTheMembersThatHadNoLeader(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	// Without keep-alive, nothing but a probe can end the write's wait.
	cfg := etcd.ClientConfig()
	client, err := etcdflags.NewClient(clientv3.Config{Endpoints: cfg.Endpoints, Username: cfg.User, Password: cfg.Password, Logger: zap.NewNop()})
	OK(t, err)
	defer client.Close()
	ReachAll(t, client, 3)
	others := []*clientv3.Client{Dial(t, etcd.ClientConfig(1)), Dial(t, etcd.ClientConfig(2))}

	defer etcd.Freeze(0)()
	reconnect := etcd.Isolate(1)
	for _, member := range others {
		awaitNoLeader(t, member)
	}
	written := Go(t, func() error {
		_, err := client.Put(ctx, dataKey, "v")
		return err
	})
	time.Sleep(300 * time.Millisecond) // long enough for both to refuse a probe
	reconnect()
	OK(t, Next(t, written))
}

// awaitNoLeader waits until the member that client is connected to knows that it has no leader.
func awaitNoLeader(t *testing.T, client *clientv3.Client) {
	t.Helper()
	Eventually(t, "the member knows that it has no leader", func() bool {
		_, err := client.MemberList(clientv3.WithRequireLeader(Context(t)), clientv3.WithSerializable())
		return errors.Is(err, rpctypes.ErrNoLeader)
	})
}

func TestWriteOfAnIdleClientAvoidsASilentMember(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	// Their first writes would go to all the members in turn.
	clients := make([]*clientv3.Client, 3)
	for i := range clients {
		clients[i] = Dial(t, etcd.ClientConfig())
		ReachAll(t, clients[i], 3)
	}
	thaw := freezeFollower(t, etcd, etcd.Client())
	defer thaw()
	time.Sleep(300 * time.Millisecond) // long enough for the client to count as idle

	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, client := range clients {
		for range 3 {
			_, err := client.Put(ctx, dataKey, "v")
			OK(t, err)
		}
	}
}

func TestWriteWaitsOutTheElectionAfterAFrozenLeader(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	client := Dial(t, etcd.ClientConfig())
	ReachAll(t, client, 3)
	leader, err := etcd.Leader(ctx)
	OK(t, err)
	defer etcd.Freeze(leader)()
	time.Sleep(300 * time.Millisecond) // long enough for the client to count as idle

	// A follower would forward it to the frozen leader, and report a time-out after 7s.
	_, err = client.Put(ctx, dataKey, "v")
	OK(t, err)
}

func TestRetryLeavesASilentMemberAndNeverOverlaps(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	client := Dial(t, etcd.ClientConfig())
	var running, abandoned atomic.Int64
	try := func(ctx context.Context) (*clientv3.GetResponse, error) {
		if running.Add(1) > 1 {
			t.Error("two tries ran at once")
		}
		defer running.Add(-1)
		resp, err := client.Get(ctx, key)
		if ctx.Err() == context.Canceled {
			abandoned.Add(1)
		}
		return resp, err
	}
	// A member that was slow just before is avoided already, and then no try gets stuck on it.
	Eventually(t, "a try is cancelled before its time limit", func() bool {
		ReachAll(t, client, 3)
		defer etcd.Silence(0)()
		for range 3 {
			_, err := claim.Retry(ctx, client, try)
			OK(t, err)
		}
		return abandoned.Load() > 0
	})
}

func TestCommitIsNeverResent(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	c := acquire(t, newHolder(t, client, "holder", longTTL), key)
	link.Hold(claimtest.Writes(dataKey))

	ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond) // past every resend and retry
	defer cancel()
	_, err := c.Txn(ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
	Is(t, err, context.DeadlineExceeded)
	if got := Value(t, etcd.Client(), dataKey); got != "" {
		t.Errorf("a second copy wrote %q", got)
	}
}

func TestAcquisitionRecognisesItsOwnResentWrite(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	// The first copy of the grant and of the write are applied, and never answered.
	var grants, writes atomic.Int64
	swallowFirst := func(ctx context.Context, n *atomic.Int64, send func() error) error {
		err := send()
		if err == nil && n.Add(1) == 1 {
			<-ctx.Done()
			return ctx.Err()
		}
		return err
	}
	client := Dial(t, etcd.ClientConfig(),
		Intercept(func(ctx context.Context, _ *pb.LeaseGrantRequest, _ any, send func() error) error {
			return swallowFirst(ctx, &grants, send)
		}),
		Intercept(func(ctx context.Context, _ *pb.TxnRequest, _ any, send func() error) error {
			return swallowFirst(ctx, &writes, send)
		}))

	c := acquire(t, newHolder(t, client, "holder", longTTL), key)
	wantLeases(t, etcd.Client(), 1)
	resp, err := etcd.Client().Get(ctx, key)
	OK(t, err)
	if kv := resp.Kvs[0]; kv.Version != 1 || claim.Token(kv.ModRevision) != c.Token() {
		t.Errorf("the claim has token %d, and etcd has %v", c.Token(), kv)
	}
}

func TestResentWriteThatLandsAfterTheReleaseIsRemoved(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	firstCopy := link.Hold(claimtest.Writes(key))
	OK(t, acquire(t, newHolder(t, client, "holder", time.Hour), key).Release(ctx))
	OK(t, firstCopy.Deliver(ctx))

	_, err := newHolder(t, etcd.Client(), "next", longTTL).Acquire(ctx, key, nil)
	OK(t, err)
}

func TestWriteThatLandsAsTheCallersOtherClaimIsLostIsRemoved(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	// This is how the context of another claim, or of a term's work, ends.
	callCtx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	client := Dial(t, etcd.ClientConfig(), Intercept(func(ctx context.Context, txn *pb.TxnRequest, _ *pb.TxnResponse, send func() error) error {
		if err := send(); err != nil || callCtx.Err() != nil || string(txn.Compare[0].Key) != key {
			return err
		}
		lose(claim.ErrRevoked)
		return ctx.Err()
	}))
	// The holder keeps its lease for another claim, so the entry would never expire.
	h := newHolder(t, client, "holder", time.Hour)
	acquire(t, h, "/other")
	_, err := h.TryAcquire(callCtx, key, nil)
	Is(t, err, claim.ErrRevoked)

	_, err = newHolder(t, etcd.Client(), "next", longTTL).Acquire(ctx, key, nil)
	OK(t, err)
}

func TestWritePrefersAQuietMemberToOneWithoutALeader(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	// etcd's client resends a write that a member held until it timed out, so Put succeeds either way.
	client := Dial(t, etcd.ClientConfig(), Intercept(func(_ context.Context, put *pb.PutRequest, _ *pb.PutResponse, send func() error) error {
		err := send()
		// Any member refuses an auth token that has expired.
		if err != nil && !errors.Is(err, rpctypes.ErrGRPCInvalidAuthToken) && string(put.Value) == "v" {
			t.Errorf("the write went to a member that could not take it: %v", err)
		}
		return err
	}))
	ReachAll(t, client, 3)
	leader, err := etcd.Leader(ctx)
	OK(t, err)
	isolated := (leader + 1) % 3
	direct := Dial(t, etcd.ClientConfig(isolated))
	defer etcd.Isolate(isolated)()
	awaitNoLeader(t, direct)

	// The others pause for long enough to count as quiet.
	heal, healOther := etcd.Silence(leader), etcd.Silence((leader+2)%3)
	time.AfterFunc(time.Second, func() {
		heal()
		healOther()
	})
	time.Sleep(300 * time.Millisecond) // long enough for the client to count as idle
	short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, _ = client.Put(short, dataKey, "finds that out")
	_, err = client.Put(ctx, dataKey, "v")
	OK(t, err)
}
