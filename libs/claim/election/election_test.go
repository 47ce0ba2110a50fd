package election_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestPulsingPrimaryKeepsItsTerm(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	first := f.next(f.run(f.etcd.Client(), election.Config{Name: "same", Term: shortTerm}))
	// The standby's own, shorter length must not count.
	f.run(f.etcd.Client(), election.Config{Name: "same", Term: election.MinTerm})
	f.awaitPulses(10)
	OK(t, first.Check())
	if len(f.began) > 0 {
		t.Fatal("the standby began a term")
	}
}

func TestShutdownStopsTheWorkThenReleasesWithItsOps(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: longTerm}, func(term *election.Term) {
		if _, err := term.Txn(f.ctx).Then(clientv3.OpPut("/test/flushed", "yes")).Commit(); err != nil {
			t.Errorf("stopping work could not write: %v", err)
		}
		term.OnRelease(clientv3.OpPut(dataKey, "parting"))
	})
	old := f.next(a)
	b := f.run(f.etcd.Client(), election.Config{Name: "b", Term: longTerm})
	a.stop()
	OK(t, Next(t, a.result))

	f.next(b)
	Is(t, old.Check(), claim.ErrReleased)
	parting, err := f.etcd.Client().Get(f.ctx, dataKey)
	OK(t, err)
	rev := parting.Kvs[0].ModRevision
	pulse, err := f.etcd.Client().Get(f.ctx, key, clientv3.WithRev(rev))
	OK(t, err)
	if kv := pulse.Kvs[0]; kv.ModRevision != rev || !strings.Contains(string(kv.Value), "released") {
		t.Errorf("the OnRelease write is at revision %d, where the pulse is %v", rev, kv)
	}
	f.awaitLog(a, "cause=shutdown")
}

func TestSlowWorkKeepsTheSeatUntilItHasStopped(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	finish := make(chan struct{})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm}, func(*election.Term) {
		select {
		case <-finish:
		case <-f.ctx.Done():
		}
	})
	f.next(a)
	b := f.run(f.etcd.Client(), election.Config{Name: "b", Term: shortTerm})
	a.stop()
	f.awaitPulses(6)
	if len(f.began) > 0 {
		t.Fatal("the successor began while the work was still running")
	}
	close(finish)
	f.next(b)
}

func TestHandoverGoesToTheNamedSuccessor(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	runners := map[string]*runner{"a": f.run(f.etcd.Client(), election.Config{Name: "a", Term: longTerm})}
	primary := f.next(runners["a"])
	for _, name := range []string{"b", "c"} {
		runners[name] = f.run(f.etcd.Client(), election.Config{Name: name, Term: longTerm})
	}
	Is(t, runners["b"].Handover(f.ctx, ""), election.ErrNotPrimary)

	for _, name := range []string{"c", "a", "b", "c", "b", "b"} {
		OK(t, primary.by.Handover(f.ctx, name))
		Is(t, context.Cause(primary.ctx), election.ErrHandover)
		primary = f.next(runners[name])
	}
	OK(t, primary.by.Handover(f.ctx, ""))
	if Next(t, f.began).by == primary.by {
		t.Error("a handover to anyone came straight back")
	}
	f.awaitLog(runners["a"], "cause=handover")
}

func TestDeadSuccessorDoesNotBlockTheElection(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm})
	f.next(a)
	OK(t, a.Handover(f.ctx, "dead"))
	f.next(a)
}

func TestCutOffPrimaryStopsFirstAndCampaignsAgain(t *testing.T) {
	for name, interfere := range map[string]func(*fixture){
		"left alone":      func(*fixture) {},
		"key deleted":     func(f *fixture) { Delete(f, f.etcd.Client(), key) },
		"key overwritten": func(f *fixture) { Put(f, f.etcd.Client(), key, "garbage") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, claimtest.Config{})
			link, client := f.etcd.Link(t)
			a := f.run(client, election.Config{Name: "a", Term: shortTerm})
			old := f.next(a)
			link.Cut()
			interfere(f)

			b := f.run(f.etcd.Client(), election.Config{Name: "b", Term: shortTerm})
			f.next(b)
			Next(t, old.ctx.Done())
			Is(t, context.Cause(old.ctx), claim.ErrExpired)
			f.awaitLog(a, "cause=expired")

			link.Heal()
			b.stop()
			f.next(a)
		})
	}
}

func TestCutOffStandbyDoesNotUnseatThePrimary(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	first := f.next(f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm}))
	link, client := f.etcd.Link(t)
	takeover := link.Hold(claimtest.Writes(key))
	// The standby gets no events, and no reads after its first, so to it the pulse never changes.
	client.Watcher, client.KV = deafWatcher{client.Watcher}, &readOnce{KV: client.KV}
	f.run(client, election.Config{Name: "b", Term: shortTerm})

	OK(t, takeover.Deliver(f.ctx))
	_, err := first.Txn(f.ctx).Commit()
	OK(t, err)
}

type deafWatcher struct{ clientv3.Watcher }

func (deafWatcher) Watch(context.Context, string, ...clientv3.OpOption) clientv3.WatchChan {
	return nil
}

// readOnce hangs every read after the first that succeeds.
type readOnce struct {
	clientv3.KV
	done bool
}

func (kv *readOnce) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if kv.done {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	resp, err := kv.KV.Get(ctx, key, opts...)
	kv.done = err == nil
	return resp, err
}

func TestDeletedKeyEndsTheTermAndElectsAgain(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm})
	old := f.next(a)
	Delete(t, f.etcd.Client(), key)
	f.next(a)
	Is(t, old.Check(), claim.ErrRevoked)
	f.awaitLog(a, "cause=revoked")
}

func TestLateWriteFromAnEarlierTermOfTheSameCandidateFails(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	link, client := f.etcd.Link(t)
	a := f.run(client, election.Config{Name: "a", Term: longTerm})
	old := f.next(a)
	late := link.Hold(claimtest.Writes(dataKey))
	Go(t, func() error {
		_, err := old.Txn(f.ctx).Then(clientv3.OpPut(dataKey, "stale")).Commit()
		return err
	})
	OK(t, late.Wait(f.ctx))
	OK(t, a.Handover(f.ctx, "a"))
	f.next(a)

	OK(t, late.Deliver(f.ctx))
	if Value(t, f.etcd.Client(), dataKey) != "" {
		t.Fatal("the late write landed")
	}
}

func TestLatePulseOrReleaseDoesNotTouchTheSuccessor(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	link, client := f.etcd.Link(t)
	a := f.run(client, election.Config{Name: "a", Term: shortTerm}, func(term *election.Term) {
		term.OnRelease(clientv3.OpPut(dataKey, "stale"))
	})
	f.next(a)
	release := link.Hold(claimtest.Writes(dataKey))
	pulse := link.Hold(claimtest.Writes(key))
	OK(t, pulse.Wait(f.ctx))
	a.stop()
	OK(t, release.Wait(f.ctx))
	next := f.next(f.run(f.etcd.Client(), election.Config{Name: "b", Term: longTerm}))

	Delete(t, f.etcd.Client(), dataKey) // from a retry of the release
	OK(t, pulse.Deliver(f.ctx))
	OK(t, release.Deliver(f.ctx))
	_, err := next.Txn(f.ctx).Commit()
	OK(t, err)
	if Value(t, f.etcd.Client(), dataKey) != "" {
		t.Fatal("the late release's write landed")
	}
}

func TestLostRepliesCostNoTerm(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	link, client := f.etcd.Link(t)
	takeover := link.LoseReply(claimtest.Writes(key))
	a := f.run(client, election.Config{Name: "a", Term: longTerm})
	f.next(a)
	OK(t, takeover.Wait(f.ctx))

	release := link.LoseReply(claimtest.Writes(key))
	b := f.run(f.etcd.Client(), election.Config{Name: "b", Term: longTerm})
	OK(t, a.Handover(f.ctx, "b"))
	OK(t, release.Wait(f.ctx))
	f.next(b)
}

// hookedKV calls after when a transaction has been applied, before its caller knows.
type hookedKV struct {
	pb.KVClient
	after func()
}

func (kv hookedKV) Txn(ctx context.Context, req *pb.TxnRequest, opts ...grpc.CallOption) (*pb.TxnResponse, error) {
	resp, err := kv.KVClient.Txn(ctx, req, opts...)
	kv.after()
	return resp, cmp.Or(ctx.Err(), err)
}

func TestCandidateStoppedWhileWinningReleasesTheTerm(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	_, client := f.etcd.Link(t)
	ctx, stop := context.WithCancel(f.ctx)
	client.KV = clientv3.NewKVFromKVClient(hookedKV{clientv3.RetryKVClient(client), stop}, client)
	c, err := election.New(client, key, election.Config{Name: "a", Term: longTerm, Logger: Logger(t)})
	OK(t, err)
	OK(t, c.Run(ctx, func(ctx context.Context, _ *election.Term) error { return ctx.Err() }))
	f.next(f.run(f.etcd.Client(), election.Config{Name: "b", Term: longTerm}))
}

// firstReplyLostKV applies the first transaction and never answers it. Later ones go to hookedKV.
type firstReplyLostKV struct {
	hookedKV
	sent *atomic.Bool
}

func (kv firstReplyLostKV) Txn(ctx context.Context, req *pb.TxnRequest, opts ...grpc.CallOption) (*pb.TxnResponse, error) {
	if kv.sent.Swap(true) {
		return kv.hookedKV.Txn(ctx, req, opts...)
	}
	_, err := kv.KVClient.Txn(ctx, req, opts...)
	<-ctx.Done()
	return nil, cmp.Or(err, ctx.Err())
}

func TestCandidateStoppedWhileResendingItsTakeoverReleasesTheTerm(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	_, client := f.etcd.Link(t)
	ctx, stop := context.WithCancel(f.ctx)
	client.KV = clientv3.NewKVFromKVClient(firstReplyLostKV{hookedKV{clientv3.RetryKVClient(client), stop}, new(atomic.Bool)}, client)
	c, err := election.New(client, key, election.Config{Name: "a", Term: longTerm, Logger: Logger(t)})
	OK(t, err)
	OK(t, c.Run(ctx, func(ctx context.Context, _ *election.Term) error { return ctx.Err() }))
	if p, err := election.Current(f.ctx, f.etcd.Client(), key); err != nil || p.Held() {
		t.Fatalf("got %+v, %v; want no primary", p, err)
	}
}

func TestWorkThatReturnsEndsTheRunAndFreesTheSeat(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	for _, want := range []error{errors.New("broken"), nil} {
		c, err := election.New(f.etcd.Client(), key, election.Config{Name: "a", Term: longTerm, Logger: Logger(t)})
		OK(t, err)
		Is(t, c.Run(f.ctx, func(context.Context, *election.Term) error { return want }), want)
		OK(t, f.ctx.Err())
	}
}

func TestObserversSeeTermsAndNotPulses(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	seen := make(chan election.Primary, 10)
	Go(t, func() error {
		return election.Observe(f.ctx, f.etcd.Client(), key, func(p election.Primary) { seen <- p })
	})
	if p := Next(t, seen); p.Held() {
		t.Fatalf("saw %+v before any term", p)
	}
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Address: "host:1", Term: shortTerm})
	want := election.Primary{Name: "a", Address: "host:1", Token: f.next(a).Token()}
	got, err := election.Current(f.ctx, f.etcd.Client(), key)
	OK(t, err)
	if observed := Next(t, seen); got != want || observed != want {
		t.Fatalf("read %+v and observed %+v, want %+v", got, observed, want)
	}
	f.awaitPulses(2)
	a.stop()
	if p := Next(t, seen); p.Held() {
		t.Fatalf("saw %+v, want the release", p)
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]election.Config{
		"name must not be empty":   {},
		"term length 10ms":         {Name: "a", Term: 10 * time.Millisecond},
		"term length -1s":          {Name: "a", Term: -time.Second},
		"under the legacy prefix":  {Name: "a", Legacy: &election.Legacy{Prefix: "/test"}},
		"prefix must not be empty": {Name: "a", Legacy: &election.Legacy{}},
	} {
		if _, err := election.New(nil, key, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}
