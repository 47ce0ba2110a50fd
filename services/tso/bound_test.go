package tso

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A staleTxn answers a plain read from an earlier revision, as a faulty member can. A transaction
// with a comparison goes through the Raft log, so it is not affected.
type staleTxn struct {
	clientv3.Txn
	rev int64
}

func (t staleTxn) Then(ops ...clientv3.Op) clientv3.Txn {
	stale := make([]clientv3.Op, len(ops))
	for i, op := range ops {
		stale[i] = clientv3.OpGet(string(op.KeyBytes()), clientv3.WithRev(t.rev))
	}
	return t.Txn.Then(stale...)
}

func TestStaleReadDoesNotMakeTheBoundUnusable(t *testing.T) {
	f := newFixture(t)
	etcd := f.Etcd.Client()
	before, err := etcd.Put(f.Ctx, "/other", "")
	f.OK(err)
	b := storedBound{client: etcd, key: boundKey, marker: "/tenure/tso/initialized"}
	f.OK(b.raise(f.Ctx, etcd.Txn, 100))
	lower := b.rev
	f.OK(b.raise(f.Ctx, etcd.Txn, 200))
	want := b

	for seems, rev := range map[string]int64{"vanished": before.Header.Revision, "gone back": lower} {
		err := b.load(f.Ctx, func(ctx context.Context) clientv3.Txn { return staleTxn{etcd.Txn(ctx), rev} }, 200)
		if err != nil || b != want {
			t.Errorf("after a read in which it had %s: got %+v, %v", seems, b, err)
		}
	}
	if err := b.load(f.Ctx, etcd.Txn, 201); !errors.Is(err, errUnusable) || f.bound() != 200 {
		t.Errorf("a bound that is really too low gave %v, and is now %d", err, f.bound())
	}
}

func TestSaveAndLoadDoNotWaitForARequestThatGetsNoAnswer(t *testing.T) {
	f := newFixture(t)
	b := storedBound{key: boundKey, marker: "/tenure/tso/initialized"}
	for name, call := range map[string]func(txnFunc) error{
		"save": func(txn txnFunc) error { return b.raise(f.Ctx, txn, 100) },
		"load": func(txn txnFunc) error { return b.load(f.Ctx, txn, 0) },
	} {
		// Each call has a link of its own, or a late copy from the call before could fill the trap.
		link, etcd := f.Etcd.Link(t)
		b.client = etcd
		link.Hold(func(r claimtest.Request) bool { return r.Method == "/etcdserverpb.KV/Txn" })
		var (
			first      atomic.Pointer[context.Context]
			overlapped atomic.Bool
		)
		f.OK(call(func(ctx context.Context) clientv3.Txn {
			if !first.CompareAndSwap(nil, &ctx) && (*first.Load()).Err() == nil {
				overlapped.Store(true)
			}
			return etcd.Txn(ctx)
		}))
		if !overlapped.Load() {
			t.Errorf("the %s was sent again only after the first request had timed out", name)
		}
	}
}

func TestLateCopyOfASaveCannotUndoTheRelease(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	f.get(a)
	late := link.Hold(claimtest.Writes(boundKey))
	a.step(time.Minute)
	last := f.get(a)
	a.Stop()
	f.OK(a.Wait())

	f.OK(late.Deliver(f.Ctx))
	if bound := f.bound(); bound != last {
		t.Errorf("the bound is %d, want %d", bound, last)
	}
}

func TestSaveThatNeverFinishedCannotLowerTheSuccessorsBound(t *testing.T) {
	f := newFixture(t)
	link, viaLink := f.Link()
	a := f.start("a", viaLink)
	f.get(a)
	b := f.start("b")
	late := link.Hold(claimtest.Writes(boundKey))
	defer holdSaves(link)()
	a.step(time.Minute)
	f.OK(late.Wait(f.Ctx))
	a.Stop()
	f.OK(a.Wait())
	b.step(time.Hour)
	f.get(b)

	f.OK(late.Deliver(f.Ctx))
	if bound := f.bound(); bound < f.newest {
		t.Errorf("the bound fell to %d, below %d", bound, f.newest)
	}
}
