package claim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestMain(m *testing.M) { Main(m) }

const key = "/test/name"

// Most tests use a TTL so long that no scheduling delay can make a claim expire.
const (
	longTTL  = time.Minute
	shortTTL = 3 * time.Second
)

func start(t *testing.T, cfg claimtest.Config) (context.Context, *claimtest.Cluster) {
	t.Helper()
	t.Parallel()
	return Context(t), claimtest.Start(t, cfg)
}

func newHolder(t *testing.T, client *clientv3.Client, name string, ttl time.Duration) *claim.Holder {
	t.Helper()
	h, err := claim.NewHolder(client, claim.Config{Name: name, TTL: ttl, Logger: Logger(t)})
	OK(t, err)
	t.Cleanup(func() { _ = h.Close() }) // Some tests end with etcd out of reach.
	return h
}

func acquire(t *testing.T, h *claim.Holder, key string) *claim.Claim {
	t.Helper()
	c, err := h.TryAcquire(Context(t), key, nil)
	OK(t, err)
	return c
}

func current(t *testing.T, client *clientv3.Client) claim.Entry {
	t.Helper()
	e, err := claim.Current(Context(t), client, key)
	OK(t, err)
	return e
}

func refusal(t *testing.T, err error) *claim.HeldError {
	t.Helper()
	var held *claim.HeldError
	if !errors.As(err, &held) {
		t.Fatalf("got error %v, want a *HeldError", err)
	}
	return held
}

func wantLeases(t *testing.T, client *clientv3.Client, want int) {
	t.Helper()
	resp, err := client.Leases(Context(t))
	OK(t, err)
	if len(resp.Leases) != want {
		t.Fatalf("etcd has %d leases, want %d", len(resp.Leases), want)
	}
}

func TestRefusalNamesTheHolderAndLeavesNoLease(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	data := []byte("two\nlines \xff")
	first, err := newHolder(t, etcd.Client(), "first", longTTL).TryAcquire(ctx, key, data)
	OK(t, err)

	// The same name and data do not make it the same holder.
	_, err = newHolder(t, etcd.Client(), "first", longTTL).TryAcquire(ctx, key, data)
	if e := refusal(t, err).Entry; e.Holder != "first" || e.Token != first.Token() || !bytes.Equal(e.Data, data) {
		t.Errorf("refused by %+v, want the first claim", e)
	}
	if want := fmt.Sprintf("claim %s: held by first (token %d)", key, first.Token()); err.Error() != want {
		t.Errorf("message is %q, want %q", err, want)
	}
	wantLeases(t, etcd.Client(), 1)
}

func TestContendersTakeTurnsWithGrowingTokens(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	var (
		inside, newest atomic.Int64
		contenders     sync.WaitGroup
	)
	for i := range 3 {
		h := newHolder(t, etcd.Client(), fmt.Sprint("holder-", i), longTTL)
		for range 2 { // Goroutines of one holder exclude each other too.
			contenders.Go(func() {
				for range 10 {
					c, err := h.Acquire(ctx, key, nil)
					if err != nil {
						t.Error(err)
						return
					}
					if inside.Add(1) != 1 {
						t.Error("two claims at once")
					}
					if old := newest.Swap(int64(c.Token())); old >= int64(c.Token()) {
						t.Errorf("token %d after %d", c.Token(), old)
					}
					_, err = c.Txn(ctx).Then(clientv3.OpPut("/test/data", "")).Commit()
					inside.Add(-1)
					if err = errors.Join(err, c.Release(ctx)); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	contenders.Wait()
}

func TestGivingUpWaitingNamesTheHolder(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	acquire(t, newHolder(t, etcd.Client(), "first", longTTL), key)

	link, client := etcd.Link(t)
	watching := link.Hold(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/Range") })
	waitCtx, cancel := context.WithCancel(ctx)
	h := newHolder(t, client, "second", longTTL)
	result := Go(t, func() error { _, err := h.Acquire(waitCtx, key, nil); return err })
	OK(t, watching.Wait(ctx))
	cancel()

	err := Next(t, result)
	Is(t, err, context.Canceled)
	if got := refusal(t, err).Entry.Holder; got != "first" {
		t.Errorf("held by %q, want first", got)
	}
	wantLeases(t, etcd.Client(), 1)
}

func TestManyClaimsShareOneLease(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "many", longTTL)
	claims := make([]*claim.Claim, 200)
	for i := range claims {
		claims[i] = acquire(t, h, fmt.Sprint(key, i))
	}
	wantLeases(t, etcd.Client(), 1)

	// Neither a refusal, nor a release, nor a loss touches the other claims.
	_, err := h.TryAcquire(ctx, claims[0].Key(), nil)
	_ = refusal(t, err)
	OK(t, claims[0].Release(ctx))
	Delete(t, etcd.Client(), claims[1].Key())
	Next(t, claims[1].Context().Done())
	for _, c := range claims[2:] {
		_, err := c.Txn(ctx).Commit()
		OK(t, err)
	}

	OK(t, h.Close())
	Is(t, claims[2].Check(), claim.ErrReleased)
	wantLeases(t, etcd.Client(), 0)
	_, err = h.TryAcquire(ctx, key, nil)
	Is(t, err, claim.ErrReleased)
}

func TestOwnEntryIsTakenOverAfterALostReply(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	lost := link.LoseReply(claimtest.Writes(key))

	c := acquire(t, newHolder(t, client, "unlucky", longTTL), key)
	OK(t, lost.Wait(ctx))
	if e := current(t, etcd.Client()); e.Token != c.Token() {
		t.Fatalf("etcd has token %d, the claim has %d", e.Token, c.Token())
	}
}

func TestEntryThatLandsAfterGivingUpIsRemoved(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	h := newHolder(t, client, "late", longTTL)
	other := acquire(t, h, "/test/other") // keeps the lease alive

	late := link.Hold(claimtest.Writes(key))
	tryCtx, cancel := context.WithCancel(ctx)
	result := Go(t, func() error { _, err := h.TryAcquire(tryCtx, key, nil); return err })
	OK(t, late.Wait(ctx))
	cancel()
	Is(t, Next(t, result), context.Canceled)

	events := etcd.Client().Watch(ctx, key, clientv3.WithRev(int64(other.Token())), clientv3.WithFilterPut())
	OK(t, late.Deliver(ctx))
	if resp := Next(t, events); len(resp.Events) == 0 {
		t.Fatalf("the entry stayed: %v", resp.Err())
	}
	OK(t, other.Check())
}

func TestFailedReleaseIsFinishedInTheBackground(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	c := acquire(t, newHolder(t, etcd.Client(), "hasty", longTTL), key)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	Is(t, c.Release(cancelled), context.Canceled)
	Eventually(t, "the entry is gone", func() bool { return !current(t, etcd.Client()).Held() })
}

func TestEntryWithoutALeaseIsNeverOwn(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	h := newHolder(t, etcd.Client(), "copied", longTTL)
	c := acquire(t, h, key)
	Put(t, etcd.Client(), key, Value(t, etcd.Client(), key))
	Next(t, c.Context().Done())

	_, err := h.AcquireUnlessLive(ctx, key, nil)
	if held := refusal(t, err); !strings.Contains(held.Error(), "has no lease and will not expire") {
		t.Errorf("message %q lacks the remedy", held)
	}
	OK(t, c.Release(ctx))
	if !current(t, etcd.Client()).Held() {
		t.Error("the release deleted an entry that is not its own")
	}
}

func TestLiveDuplicateIsRefused(t *testing.T) {
	// At 3s the rounded TTL never rises; at 8s it does.
	for _, ttl := range []time.Duration{shortTTL, 8 * time.Second} {
		t.Run(ttl.String(), func(t *testing.T) {
			ctx, etcd := start(t, claimtest.Config{})
			first := acquire(t, newHolder(t, etcd.Client(), "first", ttl), key)
			_, err := newHolder(t, etcd.Client(), "second", ttl).AcquireUnlessLive(ctx, key, nil)
			if held := refusal(t, err); !held.Live || held.Entry.Token != first.Token() {
				t.Errorf("refused by %+v, want the live first claim", held)
			}
			OK(t, first.Check())
			wantLeases(t, etcd.Client(), 1)
		})
	}
}

func TestStaleEntryIsWaitedOutThroughLeaderChanges(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{Members: 3})
	link, client := etcd.Link(t)
	crashed := acquire(t, newHolder(t, client, "crashed", 5*time.Second), key)
	lease := current(t, etcd.Client()).Lease
	link.Cut()
	defer link.Heal()

	// The new holder's own TTL is shorter than the wait, and must not limit it.
	h := newHolder(t, etcd.Client(), "restarted", shortTTL)
	var token claim.Token
	result := Go(t, func() error {
		c, err := h.AcquireUnlessLive(ctx, key, nil)
		if err == nil {
			token = c.Token()
		}
		return err
	})
	for range 3 { // Each change makes the TTL rise, as a renewal would.
		Eventually(t, "the TTL has fallen", func() bool {
			resp, err := etcd.Client().TimeToLive(ctx, lease)
			return err == nil && resp.TTL <= 3
		})
		OK(t, etcd.MoveLeader(ctx))
	}
	OK(t, Next(t, result))
	if token <= crashed.Token() {
		t.Errorf("token %d after %d", token, crashed.Token())
	}
}

func TestBadInputIsRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]claim.Config{
		"must not be empty":  {},
		"control characters": {Name: "a\nb"},
		"the limit is 512":   {Name: strings.Repeat("n", 513)},
		"1s must be whole":   {Name: "a", TTL: time.Second},
		"2.5s must be whole": {Name: "a", TTL: 2500 * time.Millisecond},
	} {
		if _, err := claim.NewHolder(nil, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
	h := newHolder(t, nil, "a", 0)
	if _, err := h.TryAcquire(t.Context(), "", nil); err == nil {
		t.Error("an empty key was accepted")
	}
	if _, err := h.TryAcquire(t.Context(), key, make([]byte, claim.MaxDataSize+1)); err == nil {
		t.Error("oversized data was accepted")
	}
}

func TestFailureWhileWaitingIsNotReportedAsHeld(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	Put(t, etcd.Client(), key, "taken")
	link, client := etcd.Link(t)
	firstLook := link.Hold(func(r claimtest.Request) bool { return r.Method == "/etcdserverpb.KV/Range" })
	waiter := newHolder(t, client, "waiter", longTTL)
	result := Go(t, func() error { _, err := waiter.Acquire(ctx, key, nil); return err })
	OK(t, firstLook.Wait(ctx))
	OK(t, waiter.Close())
	if err := Next(t, result); err == nil || errors.As(err, new(*claim.HeldError)) {
		t.Errorf("a closed holder's wait ended with %v", err)
	}
}
