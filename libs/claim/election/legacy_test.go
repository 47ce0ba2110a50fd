package election_test

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

const legacyPrefix = "/test/old-election"

func bridged(ttl time.Duration) election.Config {
	return election.Config{Name: "a", Term: longTerm, Legacy: &election.Legacy{Prefix: legacyPrefix, Value: "a", TTL: ttl}}
}

// campaignOld runs an instance that still uses concurrency.Election.
func (f *fixture) campaignOld() (*concurrency.Election, <-chan error) {
	session, err := concurrency.NewSession(f.etcd.Client())
	OK(f, err)
	f.Cleanup(session.Orphan)
	e := concurrency.NewElection(session, legacyPrefix)
	return e, Go(f, func() error { return e.Campaign(f.ctx, "old") })
}

// awaitQueue waits until the old election has n candidates, and returns the last.
func (f *fixture) awaitQueue(n int64) (last string) {
	f.Helper()
	Eventually(f, "the candidates have queued", func() bool {
		resp, err := f.etcd.Client().Get(f.ctx, legacyPrefix+"/", clientv3.WithLastCreate()...)
		OK(f, err)
		if resp.Count != n {
			return false
		}
		last = string(resp.Kvs[0].Key)
		return true
	})
	return last
}

func TestRolloutAndRollbackHaveOnePrimary(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	old, won := f.campaignOld()
	OK(t, Next(t, won))
	a := f.run(f.etcd.Client(), bridged(time.Minute))
	f.awaitQueue(2)
	_, rolledBack := f.campaignOld()
	f.awaitQueue(3)
	if len(f.began) > 0 {
		t.Fatal("a term began under an old leader")
	}

	OK(t, old.Resign(f.ctx))
	term := f.next(a)
	leader, err := old.Leader(f.ctx)
	OK(t, err)
	if got := string(leader.Kvs[0].Value); got != "a" || len(rolledBack) > 0 {
		t.Fatalf("old instances see %q as leader, and %d of them won", got, len(rolledBack))
	}

	a.stop()
	OK(t, Next(t, rolledBack))
	Is(t, term.Check(), claim.ErrLost)
}

func TestSecondRolloutDropsTheLegacyElection(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	a := f.run(f.etcd.Client(), bridged(time.Minute))
	f.next(a)
	b := f.run(f.etcd.Client(), election.Config{Name: "b", Term: longTerm})
	OK(t, a.Handover(f.ctx, "b"))
	f.next(b)
	OK(t, b.Handover(f.ctx, "a"))
	f.next(a)
}

func TestTermEndsBeforeItsLegacyLeaseDoes(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	link, client := f.etcd.Link(t)
	term := f.next(f.run(client, bridged(3*time.Second)))
	link.Cut()
	defer link.Heal()
	_, won := f.campaignOld()
	OK(t, Next(t, won))
	Is(t, term.Check(), claim.ErrExpired)
}

func TestGuardCoversTheLegacyKey(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	link, client := f.etcd.Link(t)
	term := f.next(f.run(client, bridged(time.Minute)))
	late := link.Hold(claimtest.Writes(dataKey))
	Go(t, func() error {
		_, err := term.Txn(f.ctx).Then(clientv3.OpPut(dataKey, "stale")).Commit()
		return err
	})
	OK(t, late.Wait(f.ctx))
	link.Cut()
	Delete(t, f.etcd.Client(), f.awaitQueue(1))
	OK(t, late.Deliver(f.ctx))
	link.Heal()

	if Value(t, f.etcd.Client(), dataKey) != "" {
		t.Fatal("the late write landed")
	}
	Next(t, term.ctx.Done())
	Is(t, context.Cause(term.ctx), claim.ErrRevoked)
}

func TestWaiterWhoseLegacyKeyVanishedQueuesAgain(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	first, won := f.campaignOld()
	OK(t, Next(t, won))
	link, client := f.etcd.Link(t)
	a := f.run(client, bridged(time.Minute))
	waiter := f.awaitQueue(2)
	link.Cut()
	Delete(t, f.etcd.Client(), waiter)
	second, won := f.campaignOld()
	OK(t, first.Resign(f.ctx))
	OK(t, Next(t, won))

	link.Heal()
	f.awaitQueue(2)
	if len(f.began) > 0 {
		t.Fatal("the expired waiter began a term")
	}
	OK(t, second.Resign(f.ctx))
	f.next(a)
}

func TestOldObserversAreNotSentToACandidateThatMustStillWait(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Delete(t, f.etcd.Client(), key)
	cfg := bridged(time.Minute)
	cfg.Term = shortTerm
	queued, began := f.etcd.Client().Watch(f.ctx, legacyPrefix+"/", clientv3.WithPrefix()), time.Now()
	a := f.run(f.etcd.Client(), cfg)
	if Next(t, queued); time.Since(began) < shortTerm {
		t.Error("it led the old election while the pulse was vacant")
	}
	f.next(a)
}
