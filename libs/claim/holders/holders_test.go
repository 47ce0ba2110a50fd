package holders_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/holders"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestMain(m *testing.M) { Main(m) }

const (
	key = "/test/name"
	// releasedPulse lets the first candidate start at once.
	releasedPulse = `{"v":1,"state":"released","term_ms":100}`
)

type fixture struct {
	*testing.T
	ctx    context.Context
	etcd   *claimtest.Cluster
	client *clientv3.Client
}

func newFixture(t *testing.T, cfg claimtest.Config) fixture {
	t.Parallel()
	etcd := claimtest.Start(t, cfg)
	return fixture{t, Context(t), etcd, etcd.Client()}
}

func (f fixture) holder(client *clientv3.Client, name string) *claim.Holder {
	h, err := claim.NewHolder(client, claim.Config{Name: name, TTL: time.Minute, History: true, Logger: Logger(f)})
	OK(f, err)
	f.Cleanup(func() { _ = h.Close() })
	return h
}

func (f fixture) acquire(h *claim.Holder, key string) *claim.Claim {
	c, err := h.Acquire(f.ctx, key, nil)
	OK(f, err)
	return c
}

func (f fixture) candidate(client *clientv3.Client, name string, term time.Duration) *election.Candidate {
	c, err := election.New(client, key, election.Config{Name: name, Term: term, Logger: Logger(f)})
	OK(f, err)
	return c
}

// runTerm has one term, whose work returns result.
func (f fixture) runTerm(client *clientv3.Client, name string, result error) {
	err := f.candidate(client, name, time.Minute).RunOnce(f.ctx, election.Forever, func(context.Context, *election.Term) error { return result })
	if !errors.Is(err, result) {
		f.Fatal(err)
	}
}

// campaign delivers the terms of a candidate that runs until the test ends.
func (f fixture) campaign(client *clientv3.Client, name string, length time.Duration) <-chan *election.Term {
	terms, c := make(chan *election.Term, 10), f.candidate(client, name, length)
	Go(f, func() error {
		return c.Run(f.ctx, func(ctx context.Context, term *election.Term) error {
			terms <- term
			<-ctx.Done()
			return nil
		})
	})
	return terms
}

// expectHistory compares the periods, each written as its holder and ending, or as its state.
func (f fixture) expectHistory(want string) []holders.Period {
	f.Helper()
	periods, err := holders.History(f.ctx, f.client, key, time.Minute)
	OK(f, err)
	var got []string
	for _, p := range periods {
		if p.State == holders.Held {
			got = append(got, strings.TrimSpace(p.Holder+" "+p.Ended))
		} else {
			got = append(got, string(p.State))
		}
	}
	if strings.Join(got, ", ") != want {
		f.Fatalf("the history is %q, want %q:\n%+v", strings.Join(got, ", "), want, periods)
	}
	return periods
}

func TestHistoryOfTermsOutlivesCompactionAndShowsItsGaps(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Put(t, f.client, key, releasedPulse)
	f.runTerm(f.client, "a", nil)
	f.runTerm(f.client, "b", errors.New("broken"))
	OK(t, f.etcd.Compact(f.ctx))
	f.expectHistory("unknown, a finished, free, b failed, free")

	// A program that keeps no history has a term, and leaves this pulse.
	Put(t, f.client, key, fmt.Sprintf(`{"v":1,"state":"released","term_ms":100,"holder":"old","incarnation":"x","token":%d}`, Put(t, f.client, "/other", "")))
	f.expectHistory("unknown, a finished, free, b failed, unknown")
	Next(t, f.campaign(f.client, "c", 4*time.Second))
	if gap := f.expectHistory("unknown, a finished, free, b failed, unknown, c")[4]; !strings.Contains(gap.Note, "old") {
		t.Errorf("the gap is %+v", gap)
	}
}

func TestDeadPrimaryIsNeitherRenewedNorSaidToHold(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Put(t, f.client, key, releasedPulse)
	link, cutOff := f.etcd.Link(t)
	term := Next(t, f.campaign(cutOff, "a", 2*time.Second))
	link.Cut()
	defer link.Heal()
	Eventually(t, "the term is over", func() bool { return term.Check() != nil })
	held, err := holders.List(f.ctx, f.client, "")
	OK(t, errors.Join(err, holders.NewMonitor(f.client).Await(f.ctx, held, time.Minute)))
	if len(held) != 1 || held[0].Renewal != holders.Stopped {
		t.Errorf("got %+v", held)
	}
	f.expectHistory("unknown, a, unknown")

	// Whoever revokes it cannot know since when it is dead.
	_, err = holders.Revoke(f.ctx, f.client, key, term.Token())
	OK(t, err)
	if held := f.expectHistory("unknown, a revoked, unknown")[1]; held.To.After(term.Deadline()) {
		t.Errorf("it is said to have held the name until %v", held.To)
	}
}

func TestNameChangesHandsThoughItsHistoryMayNotBeWritten(t *testing.T) {
	f := newFixture(t, claimtest.Config{TokenTTL: time.Hour})
	narrow := Dial(t, AddUser(t, f.client, f.etcd.ClientConfig(), key))
	OK(t, f.acquire(f.holder(narrow, "claimant"), key).Release(f.ctx))
	Put(t, f.client, key, releasedPulse)
	f.runTerm(f.client, "a", nil)
	f.runTerm(narrow, "narrow", nil)
	f.runTerm(f.client, "b", nil)
	f.expectHistory("unknown, a finished, unknown, b finished, free")
}

func TestHistoryOfClaimsIsBoundedAndDoesNotPreventAReleaseWhenEtcdIsFull(t *testing.T) {
	f := newFixture(t, claimtest.Config{QuotaBytes: 16 << 20})
	for i := range 10 {
		var old []clientv3.Op
		for j := range 103 {
			old = append(old, clientv3.OpPut(fmt.Sprint(key, "#history/1970-", i, "-", j), ""))
		}
		_, err := f.client.Txn(f.ctx).Then(old...).Commit()
		OK(t, err)
	}
	h := f.holder(f.client, "a")
	f.acquire(h, key)
	OK(t, h.Close())
	h = f.holder(f.client, "a")
	Eventually(t, "the oldest records are deleted", func() bool {
		resp, err := f.client.Get(f.ctx, key+"#history/", clientv3.WithPrefix(), clientv3.WithCountOnly())
		return err == nil && resp.Count == 1031-25
	})
	second := f.acquire(h, key)
	f.expectHistory("unknown, a released, unknown, a")
	OK(t, f.etcd.Fill(f.ctx))
	OK(t, second.Release(f.ctx))
	f.expectHistory("unknown, a released, unknown, a, unknown")
}

func TestRevokedTermIsWaitedOutAndGoesToAnother(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Put(t, f.client, key, releasedPulse)
	link, cutOff := f.etcd.Link(t)
	revoked := Next(t, f.campaign(cutOff, "a", 4*time.Second))
	successors := f.campaign(f.client, "b", 4*time.Second)
	link.Cut() // It cannot hear of the revocation.
	defer link.Heal()
	_, err := holders.Revoke(f.ctx, f.client, key, revoked.Token())
	OK(t, err)
	next := Next(t, successors)
	if revoked.Check() == nil {
		t.Error("the successor began while the revoked term was valid")
	}
	_, err = holders.Revoke(f.ctx, f.client, key, revoked.Token())
	Is(t, err, holders.ErrNotHeld)
	OK(t, next.Check())
}

func TestTermWhoseKeyWasDeletedIsNotSaidToBeRevoked(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Put(t, f.client, key, releasedPulse)
	err := f.candidate(f.client, "a", 4*time.Second).RunOnce(f.ctx, 0, func(ctx context.Context, _ *election.Term) error {
		Delete(t, f.client, key)
		<-ctx.Done()
		return nil
	})
	Is(t, err, claim.ErrRevoked)
	f.expectHistory("unknown, a deleted, unknown")
}

func TestRevokeThatArrivesLateSparesTheNextHolder(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	h := f.holder(f.client, "a")
	first := f.acquire(h, key)
	var second *claim.Claim
	late := Dial(t, f.etcd.ClientConfig())
	late.KV = beforeTxn{late.KV, sync.OnceFunc(func() {
		OK(t, first.Release(f.ctx))
		second = f.acquire(h, key)
	})}
	_, _ = holders.Revoke(f.ctx, late, key, first.Token()) // If it was sent twice, it cannot tell who ended the claim.
	_, err := second.Txn(f.ctx).Commit()
	OK(t, err)

	_, err = holders.Revoke(f.ctx, f.client, key, second.Token())
	OK(t, err)
	_, err = second.Txn(f.ctx).Commit()
	Is(t, err, claim.ErrRevoked)
	f.expectHistory("unknown, a released, unknown, a revoked, unknown")
}

type beforeTxn struct {
	clientv3.KV
	do func()
}

func (kv beforeTxn) Txn(ctx context.Context) clientv3.Txn {
	kv.do()
	return kv.KV.Txn(ctx)
}

func TestListHasEveryClaimWithItsWaiters(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	h := f.holder(f.client, "a")
	const claims = 300 // With their records, that is more than one page.
	for i := range claims {
		f.acquire(h, fmt.Sprint(key, i))
	}
	Put(t, f.client, key+"-data", "no claim")
	var held []holders.Holding
	for i, name := range []string{"z", "y"} {
		waiter := f.holder(f.client, name)
		Go(t, func() error {
			_, err := waiter.Acquire(f.ctx, key+"0", nil)
			return err
		})
		Eventually(t, name+" waits", func() bool {
			held, _ = holders.List(f.ctx, f.client, "/test/")
			return len(held) > 0 && len(held[0].Waiters) == i+1
		})
	}
	OK(t, holders.NewMonitor(f.client).Check(f.ctx, held))
	if first := held[0]; len(held) != claims || !slices.Equal(first.Waiters, []string{"z", "y"}) || first.Since.IsZero() || held[claims-1].Renewal != holders.Renewed {
		t.Errorf("%d names are held, and the first is %+v", len(held), first)
	}
}

func TestWatchSeesEveryShortTerm(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Put(t, f.client, key, releasedPulse)
	f.acquire(f.holder(f.client, "first"), key+"2")
	events := make(chan string, 100)
	Go(t, func() error {
		return holders.Watch(f.ctx, f.client, "", func(e holders.Event, h holders.Holding) { events <- h.Holder + " " + string(e) })
	})
	want := []string{"first present"}
	got := []string{Next(t, events)}
	for _, name := range []string{"a", "b", "c"} {
		f.runTerm(f.client, name, nil)
		want, got = append(want, name+" began", name+" released"), append(got, Next(t, events), Next(t, events))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
