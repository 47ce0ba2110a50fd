package claim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/registry"
)

const queue = key + "#waiters/"

// A waiter is one call of Acquire, with a holder and a client of its own.
type waiter struct {
	giveUp context.CancelFunc
	won    chan *claim.Claim
	result <-chan error
	writes atomic.Int64 // the transactions that it has begun in order to take the key from its place
	stuck  sync.RWMutex // while this is locked it sends no transaction, but still renews its lease
}

// enqueue returns once a new waiter has its place.
func enqueue(t *testing.T, etcd *claimtest.Cluster) *waiter {
	t.Helper()
	w := &waiter{won: make(chan *claim.Claim, 1)}
	client := Dial(t, etcd.ClientConfig(), Intercept(func(_ context.Context, txn *pb.TxnRequest, _ any, send func() error) error {
		if txn.Success[0].GetRequestPut() != nil && txn.Failure[0].GetRequestPut() == nil {
			w.writes.Add(1)
		}
		w.stuck.RLock()
		defer w.stuck.RUnlock()
		return send()
	}))
	h, before := newHolder(t, client, "waiter", longTTL), places(t, etcd)
	acquire(t, h, fmt.Sprintf("/test/other/%p", w)) // So the lease outlives the wait.
	ctx, cancel := context.WithCancel(Context(t))
	w.giveUp, w.result = cancel, Go(t, func() error {
		c, err := h.Acquire(ctx, key, nil)
		if err == nil {
			w.won <- c
		}
		return err
	})
	awaitPlaces(t, etcd, before+1)
	return w
}

// stick stops w's transactions until the returned function is called, or the test ends.
func (w *waiter) stick(t *testing.T) (resume func()) {
	w.stuck.Lock()
	resume = sync.OnceFunc(w.stuck.Unlock)
	t.Cleanup(resume)
	return resume
}

func places(t *testing.T, etcd *claimtest.Cluster) int64 {
	t.Helper()
	resp, err := etcd.Client().Get(Context(t), queue, clientv3.WithPrefix(), clientv3.WithCountOnly())
	OK(t, err)
	return resp.Count
}

func awaitPlaces(t *testing.T, etcd *claimtest.Cluster, n int64) {
	t.Helper()
	Eventually(t, fmt.Sprintf("the queue has %d places", n), func() bool { return places(t, etcd) == n })
}

func TestWaitersAreServedInOrderAndEachReleaseWakesOne(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	waiters := make([]*waiter, 8)
	for i := range waiters {
		waiters[i] = enqueue(t, etcd)
	}
	for i, w := range waiters {
		// A waiter whose join was resent may try once at the start, to learn who is ahead.
		before := waiters[len(waiters)-1].writes.Load()
		OK(t, c.Release(ctx))
		c = Next(t, w.won)
		if last := len(waiters) - 1; i > 0 && i < last && waiters[last].writes.Load() > before {
			t.Errorf("release %d woke the last waiter", i)
		}
	}
	OK(t, c.Release(ctx))
	awaitPlaces(t, etcd, 0)
}

func TestWaiterThatGivesUpLetsNobodyJumpTheQueue(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	head, quitter, last := enqueue(t, etcd), enqueue(t, etcd), enqueue(t, etcd)
	resume := head.stick(t)
	OK(t, c.Release(ctx))

	// The key is free now. That wakes the last waiter, and a new one finds it free too.
	quitter.giveUp()
	Is(t, Next(t, quitter.result), context.Canceled)
	awaitPlaces(t, etcd, 2)
	Eventually(t, "the last waiter has tried", func() bool { return last.writes.Load() > 0 })
	newcomer := enqueue(t, etcd)
	resume()
	for _, w := range []*waiter{head, last, newcomer} {
		OK(t, Next(t, w.won).Release(ctx))
	}
}

func TestStuckWaitersArePassedOverThoughTheirLeasesLive(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	head, second, last := enqueue(t, etcd), enqueue(t, etcd), enqueue(t, etcd)
	resume := head.stick(t)
	second.stick(t)
	OK(t, c.Release(ctx))
	c = Next(t, last.won)
	wantLeases(t, etcd.Client(), 4)

	// A waiter that resumes has lost its place, but not its wait.
	resume()
	awaitPlaces(t, etcd, 2)
	OK(t, c.Release(ctx))
	Next(t, head.won)
}

func TestTheKeyAloneDecidesBetweenWaitersAndThoseThatDoNotQueue(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "unqueued", longTTL)
	c := acquire(t, h, key)
	head := enqueue(t, etcd)
	resume := head.stick(t)
	OK(t, c.Release(ctx))
	c = acquire(t, h, key)
	Eventually(t, "the waiter is about to take the key", func() bool { return head.writes.Load() > 0 })
	resume()

	next := enqueue(t, etcd)
	_, err := c.Txn(ctx).Commit()
	OK(t, err)
	if len(head.won) > 0 {
		t.Fatal("the waiter took a key that was held")
	}
	OK(t, c.Release(ctx))
	OK(t, Next(t, head.won).Release(ctx))
	Next(t, next.won)
}

func TestWaiterFollowsAHolderWhoseKeyIsDeleted(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	hung := enqueue(t, etcd)
	OK(t, c.Release(ctx))
	Next(t, hung.won)
	hung.stick(t)

	next := enqueue(t, etcd)
	Delete(t, etcd.Client(), key)
	OK(t, Next(t, next.won).Release(ctx))
	awaitPlaces(t, etcd, 0)
}

func TestWaiterWhoseLeaseIsRevokedQueuesAgain(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	w := enqueue(t, etcd)
	resp, err := etcd.Client().Get(ctx, queue, clientv3.WithPrefix())
	OK(t, err)
	_, err = etcd.Client().Revoke(ctx, clientv3.LeaseID(resp.Kvs[0].Lease))
	OK(t, err)
	OK(t, c.Release(ctx))
	OK(t, Next(t, w.won).Check())
}

func TestWaiterWhoseWatchIsSilentStillGetsItsTurn(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	var silent atomic.Bool
	client := Dial(t, etcd.ClientConfig(), stallWatches(&silent))
	watches := countWatches(client)
	h := newHolder(t, client, "second", longTTL)
	result := Go(t, func() error { _, err := h.Acquire(ctx, key, nil); return err })
	Eventually(t, "it watches", func() bool { return watches.Load() > 0 })
	silent.Store(true)
	OK(t, c.Release(ctx))
	OK(t, Next(t, result))
}

func TestPlaceThatLandsLateIsRemoved(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	firstCopy := link.Hold(claimtest.Writes(key))
	c, err := newHolder(t, client, "late", longTTL).Acquire(ctx, key, nil)
	OK(t, err)

	deletions := etcd.Client().Watch(ctx, queue, clientv3.WithPrefix(), clientv3.WithRev(int64(c.Token())), clientv3.WithFilterPut())
	OK(t, c.Release(ctx))
	acquire(t, newHolder(t, etcd.Client(), "next", longTTL), key)
	OK(t, firstCopy.Deliver(ctx))
	resp := Next(t, deletions)
	OK(t, resp.Err())
	awaitPlaces(t, etcd, 0)
}

func TestPlaceThatASecondCopyPutIsReleasedWithTheClaim(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	// The first copy wins the key, and is answered only after the second has put a place.
	var copies atomic.Int64
	placed := make(chan struct{})
	client := Dial(t, etcd.ClientConfig(), Intercept(func(ctx context.Context, txn *pb.TxnRequest, resp *pb.TxnResponse, send func() error) error {
		if err := send(); err != nil || txn.Success[0].GetRequestPut() == nil {
			return err
		}
		if resp.Succeeded {
			<-placed
			return nil
		}
		if copies.Add(1) == 1 {
			close(placed)
		}
		<-ctx.Done()
		return ctx.Err()
	}))
	c, err := newHolder(t, client, "holder", longTTL).Acquire(ctx, key, nil)
	OK(t, err)
	OK(t, c.Release(ctx))
	awaitPlaces(t, etcd, 0)
}

func TestFailedWaitsShareTheirSweeps(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{QuotaBytes: 4 << 20})
	client := Dial(t, etcd.ClientConfig())
	watches, h := countWatches(client), newHolder(t, client, "holder", longTTL)
	acquire(t, h, "/test/other")
	OK(t, etcd.Fill(ctx))
	const calls = 100
	for range calls {
		_, err := h.Acquire(ctx, key, nil)
		Is(t, err, rpctypes.ErrNoSpace)
	}
	if n := watches.Load(); n > calls/5 {
		t.Errorf("%d failed calls opened %d watches", calls, n)
	}
}

func TestHolderResumesItsClaimAfterAnOutageWithoutQueueing(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "holder", shortTTL)
	old := acquire(t, h, key)
	w := enqueue(t, etcd)
	etcd.Stop()
	Is(t, ended(t, old), claim.ErrExpired)
	OK(t, etcd.Restart(ctx))

	c, err := h.Acquire(ctx, key, nil)
	OK(t, err)
	OK(t, c.Release(ctx))
	Next(t, w.won)
}

func TestKeyInTheQueueThatIsNoPlaceIsLeftAlone(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "holder", shortTTL)
	other := acquire(t, h, queue+"odd")
	_, err := h.Acquire(ctx, key, nil)
	OK(t, err)
	_, err = other.Txn(ctx).Commit()
	OK(t, err)
}

func TestRegistriesDoNotListPlaces(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)
	h := newHolder(t, etcd.Client(), "second", longTTL)
	Go(t, func() error { _, err := h.Acquire(ctx, key, nil); return err })
	Eventually(t, "the waiter has a place", func() bool {
		resp, err := etcd.Client().Get(ctx, key, clientv3.WithPrefix())
		return err == nil && resp.Count == 2
	})
	for prefix, want := range map[string]int{"/test": 1, key: 0} {
		instances, err := registry.New(etcd.Client(), prefix).List(ctx)
		OK(t, err)
		if len(instances) != want {
			t.Errorf("the registry at %s has %+v", prefix, instances)
		}
	}
}

func TestWaiterInANamespaceKeepsItsPlaceThere(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	client := Dial(t, etcd.ClientConfig())
	client.KV, client.Watcher = namespace.NewKV(client.KV, "/test"), namespace.NewWatcher(client.Watcher, "/test")
	h, name := newHolder(t, client, "holder", longTTL), strings.TrimPrefix(key, "/test")
	c := acquire(t, h, name)
	first := enqueue(t, etcd)
	result := Go(t, func() error { _, err := h.Acquire(ctx, name, nil); return err })
	awaitPlaces(t, etcd, 2)
	OK(t, c.Release(ctx))
	OK(t, Next(t, first.won).Release(ctx))
	OK(t, Next(t, result))
}

func TestUserWhoMayTouchOnlyTheKeyWaitsWithoutAPlace(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{TokenTTL: time.Hour})
	var (
		mu     sync.Mutex
		leases = map[int64]bool{}
	)
	client := Dial(t, AddUser(t, etcd.Client(), etcd.ClientConfig(), key), Intercept(func(_ context.Context, grant *pb.LeaseGrantRequest, _ any, send func() error) error {
		mu.Lock()
		leases[grant.ID] = true
		mu.Unlock()
		return send()
	}))
	const holders = 5
	var contenders sync.WaitGroup
	for range holders {
		h := newHolder(t, client, "restricted", longTTL)
		contenders.Go(func() {
			for range 5 {
				c, err := h.Acquire(ctx, key, nil)
				if err == nil {
					_, err = c.Txn(ctx).Commit()
					err = errors.Join(err, c.Release(ctx))
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	contenders.Wait()
	if len(leases) != holders {
		t.Errorf("%d holders were granted %d leases", holders, len(leases))
	}
}
