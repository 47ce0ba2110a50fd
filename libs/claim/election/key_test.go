package election_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func (f *fixture) newHolder() *claim.Holder {
	f.Helper()
	h, err := claim.NewHolder(f.etcd.Client(), claim.Config{Name: "claimant", TTL: time.Minute, Logger: Logger(f)})
	OK(f, err)
	f.Cleanup(func() { OK(f, h.Close()) })
	return h
}

func TestTermMayNotWriteTheElectionsKey(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	legacy := &election.Legacy{Prefix: "/old", TTL: time.Minute}
	term := f.next(f.run(f.etcd.Client(), election.Config{Name: "a", Term: longTerm, Legacy: legacy}))
	for _, op := range []clientv3.Op{clientv3.OpPut(key, "mine"), clientv3.OpDelete(key), clientv3.OpDelete("/old/", clientv3.WithPrefix())} {
		_, err := term.Txn(f.ctx).Then(op).Commit()
		Is(t, err, claim.ErrOwnKey)
	}
	_, err := term.Txn(f.ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
	OK(t, err)

	term.OnRelease(clientv3.OpDelete("/test/", clientv3.WithPrefix()))
	Is(t, term.Handover(f.ctx, ""), claim.ErrOwnKey)
}

func TestElectionWaitsForAClaimAtItsKey(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	Delete(t, f.etcd.Client(), key)
	c, err := f.newHolder().TryAcquire(f.ctx, key, nil)
	OK(t, err)

	const term = 500 * time.Millisecond
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: term})
	select {
	case <-f.began:
		t.Fatal("a term began under the claim")
	case <-time.After(4 * term):
	}
	f.awaitLog(a, "held_by=claimant")
	_, err = c.Txn(f.ctx).Then(clientv3.OpPut(dataKey, "v")).Commit()
	OK(t, err)

	OK(t, c.Release(f.ctx))
	f.next(a)
}

func TestClaimsRecogniseAnElectionsKey(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: longTerm})
	term, h := f.next(a), f.newHolder()
	check := func(holder string, token claim.Token) {
		t.Helper()
		e, err := claim.Current(f.ctx, f.etcd.Client(), key)
		OK(t, err)
		if e.Holder != holder || e.Token != token || e.Held() != (holder != "") {
			t.Fatalf("got %+v, want holder %q with token %d", e, holder, token)
		}
		// Waiting would not help, and deleting the key is no remedy.
		_, err = h.Acquire(f.ctx, key, nil)
		if !errors.As(err, new(*claim.HeldError)) || f.ctx.Err() != nil || !strings.Contains(err.Error(), "election") {
			t.Fatalf("acquiring gave %v", err)
		}
	}
	check("a", term.Token())
	a.stop()
	OK(t, Next(t, a.result))
	check("", 0)
}

func TestHandoverOfAFormerTermSparesTheNext(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: longTerm})
	former := f.next(a)
	OK(t, former.Handover(f.ctx, "a"))
	present := f.next(a)

	Is(t, former.Handover(f.ctx, ""), election.ErrNotPrimary)
	OK(t, present.ctx.Err())
}
