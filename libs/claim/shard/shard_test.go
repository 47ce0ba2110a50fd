package shard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/holders"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/shard"
)

func TestMain(m *testing.M) { Main(m) }

const (
	prefix = "/test/fleet"
	// A test that passes with longTerm did not wait for a term to run out.
	longTerm  = time.Hour
	shortTerm = 3 * time.Second
)

// A fixture is one fleet. It fails the test if a shard ever has two owners, or a token does not grow.
type fixture struct {
	*testing.T
	ctx   context.Context
	etcd  *claimtest.Cluster
	names []string
	term  time.Duration

	mu      sync.Mutex
	last    map[string]*shard.Shard
	running map[*shard.Shard]string // the worker's name
	starts  int
}

// newFixture stores the shards as released, so that the first worker need not wait out vacant ones.
func newFixture(t *testing.T, shards int, term time.Duration, cfg claimtest.Config) *fixture {
	t.Parallel()
	f := &fixture{
		T: t, ctx: Context(t), etcd: claimtest.Start(t, cfg), names: shard.Numbered(shards), term: term,
		last: map[string]*shard.Shard{}, running: map[*shard.Shard]string{},
	}
	for batch := range slices.Chunk(f.names, 100) {
		var puts []clientv3.Op
		for _, name := range batch {
			puts = append(puts, clientv3.OpPut(prefix+"/shards/"+name, `{"v":1,"shard":"released","term_ms":100}`))
		}
		_, err := f.etcd.Client().Txn(f.ctx).Then(puts...).Commit()
		OK(t, err)
	}
	return f
}

// run starts a worker whose work waits to be cancelled, and then runs finish.
func (f *fixture) run(client *clientv3.Client, name string, finish ...func(context.Context, *shard.Shard)) (stop func() error) {
	ctx, cancel := context.WithCancel(f.ctx)
	cfg := shard.Config{Name: name, Shards: f.names, Term: f.term, Logger: Logger(f).With("name", name)}
	result := Go(f, func() error {
		return shard.Run(ctx, client, prefix, cfg, func(ctx context.Context, s *shard.Shard) error {
			defer f.record(s, name)()
			<-ctx.Done()
			for _, fn := range finish {
				fn(ctx, s)
			}
			return ctx.Err()
		})
	})
	return func() error {
		cancel()
		return Next(f, result)
	}
}

func (f *fixture) record(s *shard.Shard, worker string) (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := f.last[s.Name()]; last != nil && s.Check() == nil && (last.Check() == nil || s.Token() <= last.Token()) {
		f.Errorf("shard %s began with token %d after token %d, which gives %v", s.Name(), s.Token(), last.Token(), last.Check())
	}
	f.last[s.Name()], f.running[s] = s, worker
	f.starts++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.running, s)
	}
}

// settle waits until the workers run as many shards as want says, and returns how many have started since the last call.
func (f *fixture) settle(want string) (starts int) {
	f.Helper()
	Eventually(f, "the counts are "+want, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		counts := map[string]int{}
		for s, worker := range f.running {
			if s.Check() == nil {
				counts[worker]++
			}
		}
		if fmt.Sprint(counts) != "map["+want+"]" {
			return false
		}
		starts, f.starts = f.starts, 0
		return true
	})
	return starts
}

func (f *fixture) owner(name string) *shard.Shard {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.last[name]
}

func (f *fixture) awaitSuccessor(former *shard.Shard) {
	f.Helper()
	Eventually(f, "shard "+former.Name()+" has a new owner", func() bool { return f.owner(former.Name()) != former })
}

func idle(context.Context, *shard.Shard) error { return nil }

func TestJoinAndLeaveMoveTheFewestShards(t *testing.T) {
	f := newFixture(t, 200, longTerm, claimtest.Config{})
	client := f.etcd.Client()
	expect := func(counts string, moves int) {
		t.Helper()
		if starts := f.settle(counts); starts != moves {
			t.Errorf("getting to %s took %d moves, want %d", counts, starts, moves)
		}
	}
	stopA := f.run(client, "a")
	expect("a:200", 200)
	stopB := f.run(client, "b")
	expect("a:100 b:100", 100)
	f.run(client, "c")
	expect("a:67 b:67 c:66", 66)
	OK(t, stopA())
	expect("b:100 c:100", 67)
	OK(t, stopB())
	expect("c:200", 100)
	Eventually(t, "only one worker has keys", func() bool {
		resp, err := client.Get(f.ctx, prefix+"/", clientv3.WithPrefix(), clientv3.WithCountOnly())
		return err == nil && resp.Count == 200+3
	})
}

func TestCleanMoveWaitsForTheWorkWhichCanStillWrite(t *testing.T) {
	f := newFixture(t, 4, longTerm, claimtest.Config{})
	slow, finished := make(chan *shard.Shard, 1), make(chan struct{})
	var first sync.Once
	f.run(f.etcd.Client(), "a", func(ctx context.Context, s *shard.Shard) {
		isFirst := false
		if first.Do(func() { isFirst = true }); isFirst {
			Is(t, context.Cause(ctx), shard.ErrMoved)
			slow <- s
			<-finished
		}
	})
	f.settle("a:4")
	f.run(f.etcd.Client(), "b")
	s := Next(t, slow)
	f.settle("a:3 b:1") // The other shard does not wait for this one.
	_, err := s.Txn(f.ctx).Then(clientv3.OpPut("/test/data", "flushed")).Commit()
	OK(t, err)
	close(finished)
	f.settle("a:2 b:2")

	periods, err := holders.History(f.ctx, f.etcd.Client(), s.Key(), 0)
	OK(t, err)
	periods = slices.DeleteFunc(periods, func(p holders.Period) bool { return p.State != holders.Held })
	if len(periods) != 2 || periods[0].Ended != "moved" || periods[0].Token != s.Token() || periods[1].Holder != "b" {
		t.Errorf("the history is %+v", periods)
	}
}

func TestCutOffWorkerLosesItsShardsAndItsLateWrite(t *testing.T) {
	f := newFixture(t, 2, shortTerm, claimtest.Config{})
	link, cutOff := f.etcd.Link(t)
	f.run(cutOff, "a")
	f.settle("a:2")
	f.run(f.etcd.Client(), "b")
	f.settle("a:1 b:1")
	former, late := f.owner("0"), link.Hold(claimtest.Writes("/test/data"))
	cutShort := Go(t, func() error {
		_, err := former.Txn(former.Context()).Then(clientv3.OpPut("/test/data", "stale")).Commit()
		return err
	})
	OK(t, late.Wait(f.ctx))
	link.Cut()
	f.awaitSuccessor(former)
	err := Next(t, cutShort)
	Is(t, err, claim.ErrExpired)
	Is(t, err, context.Canceled)
	if OK(t, late.Deliver(f.ctx)); Value(t, f.etcd.Client(), "/test/data") != "" {
		t.Error("the late write landed")
	}
	link.Heal()
	f.settle("a:1 b:1")
}

// The owner goes on pulsing, but its watch tells it nothing.
func TestShardWhoseKeysAreDeletedWaitsForAnOwnerThatHasNotSeenThat(t *testing.T) {
	for name, remove := range map[string]func(f *fixture, s *shard.Shard){
		"its key": func(f *fixture, s *shard.Shard) { Delete(f, f.etcd.Client(), s.Key()) },
		"the workers": func(f *fixture, _ *shard.Shard) {
			Delete(f, f.etcd.Client(), prefix+"/workers/", clientv3.WithPrefix())
		},
		"everything": func(f *fixture, _ *shard.Shard) { Delete(f, f.etcd.Client(), prefix, clientv3.WithPrefix()) },
		"revoked": func(f *fixture, s *shard.Shard) {
			_, err := holders.Revoke(f.ctx, f.etcd.Client(), s.Key(), s.Token())
			OK(f, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 2, shortTerm, claimtest.Config{})
			f.run(f.etcd.Client(), "a")
			f.settle("a:2")
			link, viaLink := f.etcd.Link(t)
			blind := Dial(t, f.etcd.ClientConfig())
			blind.Watcher, blind.KV = viaLink.Watcher, splitKV{blind.KV, viaLink.KV}
			f.run(blind, "b")
			f.settle("a:1 b:1")
			link.Cut()
			former := f.owner("1")
			remove(f, former)
			f.awaitSuccessor(former)
			link.Heal()
			f.settle("a:1 b:1")
		})
	}
}

func TestDeadlineOfARevokedShardStopsThoughItsWorkerGoesOn(t *testing.T) {
	f := newFixture(t, 2, shortTerm, claimtest.Config{})
	f.run(f.etcd.Client(), "a")
	f.settle("a:2")
	revoked := f.owner("1")
	_, err := holders.Revoke(f.ctx, f.etcd.Client(), revoked.Key(), revoked.Token())
	OK(t, err)
	if f.awaitSuccessor(revoked); time.Until(revoked.Deadline()) > 0 {
		t.Error("its deadline is after its successor's start")
	}
}

// A splitKV sends its reads another way than its transactions.
type splitKV struct {
	clientv3.KV
	reads clientv3.KV
}

func (kv splitKV) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return kv.reads.Get(ctx, key, opts...)
}

func TestSetIsCheckedAtTheStartAndChangesUnderRunningWorkers(t *testing.T) {
	f := newFixture(t, 4, shortTerm, claimtest.Config{})
	client := f.etcd.Client()
	f.run(client, "a")
	f.settle("a:4")
	kept, removed, next := f.owner("0"), f.owner("3"), []string{"0", "1", "2", "x", "y"}
	Is(t, shard.Run(f.ctx, client, prefix, shard.Config{Name: "b", Shards: next}, idle), shard.ErrOtherSet)
	Is(t, shard.ChangeSet(f.ctx, client, prefix, shard.Numbered(5), next), shard.ErrOtherSet)

	for range 2 {
		OK(t, shard.ChangeSet(f.ctx, client, prefix, f.names, next))
	}
	f.settle("a:5")
	OK(t, kept.Check())
	Is(t, removed.Check(), claim.ErrReleased)
	f.names = nil
	f.run(client, "b")
	f.settle("a:3 b:2")
	held, err := holders.List(f.ctx, client, prefix+"/shards/")
	OK(t, errors.Join(err, holders.NewMonitor(client).Await(f.ctx, held, time.Minute)))
	if len(held) != 5 || held[4].Kind != holders.Shard || held[4].Renewal != holders.Renewed {
		t.Errorf("the holders are %+v", held)
	}
}

func TestFailedWorkIsCalledAgainUnlessItsErrorIsFinal(t *testing.T) {
	f := newFixture(t, 2, longTerm, claimtest.Config{})
	var calls atomic.Int32
	broken := errors.New("broken")
	err := shard.Run(f.ctx, f.etcd.Client(), prefix, shard.Config{Name: "a", Shards: f.names, Term: longTerm, Logger: Logger(t)}, func(_ context.Context, s *shard.Shard) error {
		switch n := calls.Add(1); {
		case s.Name() == "0":
			return nil
		case n < 4:
			return broken
		default:
			return claim.Final(broken)
		}
	})
	if Is(t, err, broken); calls.Load() != 4 {
		t.Errorf("the work was called %d times", calls.Load())
	}
	f.run(f.etcd.Client(), "b")
	f.settle("b:2")
}

func TestFleetComesBackAfterAnOutageOfEtcd(t *testing.T) {
	f := newFixture(t, 9, shortTerm, claimtest.Config{})
	for _, name := range []string{"a", "b", "c"} {
		f.run(f.etcd.Client(), name)
	}
	f.settle("a:3 b:3 c:3")
	f.etcd.Stop(0)
	f.settle("")
	OK(t, f.etcd.Restart(f.ctx, 0))
	f.settle("a:3 b:3 c:3")
}

func TestBadInputAndAMissingPermissionFailAtOnce(t *testing.T) {
	f := newFixture(t, 1, longTerm, claimtest.Config{TokenTTL: time.Hour})
	cases := map[string]shard.Config{
		"must not be empty": {Shards: f.names}, "named twice": {Name: "a", Shards: []string{"x", "x"}}, "no / or #": {Name: "a", Shards: []string{"x/y"}},
		"term length": {Name: "a", Shards: f.names, Term: time.Millisecond}, "must be named": {Name: "a"},
	}
	for _, want := range slices.Sorted(maps.Keys(cases)) {
		if err := shard.Run(f.ctx, f.etcd.Client(), prefix, cases[want], idle); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	narrow := Dial(t, AddUser(t, f.etcd.Client(), f.etcd.ClientConfig(), "/other"))
	if err := shard.Run(f.ctx, narrow, prefix, shard.Config{Name: "a", Shards: f.names}, idle); !strings.Contains(fmt.Sprint(err), "permission denied") {
		t.Errorf("got %v", err)
	}
}
