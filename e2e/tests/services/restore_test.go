package services_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/shard"
)

var quiet = slog.New(slog.DiscardHandler)

// A tenure is a claim, a term or a shard.
type tenure interface {
	Token() claim.Token
	Txn(context.Context) clientv3.Txn
}

// holdKinds has, for each kind of tenure, a function that waits for the name under prefix, and calls
// work each time that it has it, until ctx ends.
var holdKinds = map[string]func(ctx context.Context, client *clientv3.Client, prefix string, work func(context.Context, tenure)) error{
	"claim": func(ctx context.Context, client *clientv3.Client, prefix string, work func(context.Context, tenure)) error {
		holder, err := claim.NewHolder(client, claim.Config{Name: "a"})
		if err != nil {
			return err
		}
		defer holder.Close()
		context.AfterFunc(ctx, func() { _ = holder.Close() })
		for ctx.Err() == nil {
			if held, err := holder.Acquire(ctx, prefix+"/claim", nil); err == nil {
				work(held.Context(), held)
			}
		}
		return nil
	},
	"term": func(ctx context.Context, client *clientv3.Client, prefix string, work func(context.Context, tenure)) error {
		candidate, err := election.New(client, prefix+"/term", election.Config{Name: "a", Logger: quiet})
		if err != nil {
			return err
		}
		return candidate.Run(ctx, func(ctx context.Context, term *election.Term) error { work(ctx, term); return nil })
	},
	"shard": func(ctx context.Context, client *clientv3.Client, prefix string, work func(context.Context, tenure)) error {
		return shard.Run(ctx, client, prefix+"/fleet", shard.Config{Name: "a", Shards: shard.Numbered(1), Term: 2 * time.Second, Logger: quiet},
			func(ctx context.Context, owned *shard.Shard) error { work(ctx, owned); return nil })
	},
}

// keepHolding runs a holder of each kind, as clients that are never restarted. It fails the test if a token does not grow. The
// result waits until each has written under a tenure with a token above the given one.
func (s shell) keepHolding() (awaitAbove func(revision int64)) {
	var (
		mu     sync.Mutex
		newest = map[string]claim.Token{}
	)
	for kind, hold := range holdKinds {
		s.Go(func() {
			s.Must(hold(s.Ctx, s.Client, "/running", func(ctx context.Context, held tenure) {
				if _, err := held.Txn(ctx).Then(clientv3.OpPut("/data/"+kind, "")).Commit(); err == nil {
					mu.Lock()
					if held.Token() <= newest[kind] {
						s.Errorf("a %s got the token %d after %d", kind, held.Token(), newest[kind])
					}
					newest[kind] = held.Token()
					mu.Unlock()
				}
				<-ctx.Done()
			}))
		})
	}
	return func(revision int64) {
		for kind := range holdKinds {
			s.Until("a "+kind+" is held", func() bool {
				mu.Lock()
				defer mu.Unlock()
				return int64(newest[kind]) > revision
			})
		}
	}
}

// holdWithWritesInFlight takes a name of each kind, and holds back a guarded write of each. freeze ends all
// that the holders do, so that they never release their names.
func (s shell) holdWithWritesInFlight() (writes []*claimtest.Trap, freeze func()) {
	link := s.Link()
	client := s.Dial(link.Endpoint())
	ctx, stop := context.WithCancel(s.Ctx)
	for kind, hold := range holdKinds {
		writes = append(writes, link.Hold(claimtest.Writes("/late/"+kind)))
		var once sync.Once
		s.Go(func() {
			_ = hold(ctx, client, "/frozen", func(ctx context.Context, held tenure) {
				once.Do(func() { _, _ = held.Txn(ctx).Then(clientv3.OpPut("/late/"+kind, "")).Commit() })
				<-ctx.Done()
			})
		})
	}
	for _, write := range writes {
		s.Must(write.Wait(s.Ctx))
	}
	return writes, func() {
		_ = client.Close()
		stop()
	}
}

// revision returns etcd's revision.
func (s shell) revision() int64 {
	resp, err := claim.Retry(s.Ctx, s.Client, func(ctx context.Context) (*clientv3.GetResponse, error) { return s.Client.Get(ctx, "any") })
	s.Must(err)
	return resp.Header.Revision
}

// loseAndRestore destroys every member, and then follows the manual. It calls alone while the
// first member is the only one.
func (s shell) loseAndRestore(nodes harness.Nodes, file string, alone func()) {
	for _, n := range nodes {
		n.Kill()
	}
	for _, n := range nodes {
		s.Must(os.RemoveAll(n.Dir))
	}
	first, join := nodes[0], []string{"--join=" + strings.Join(s.Endpoints, ",")}
	if len(nodes) == 1 {
		join = nil
	}
	s.exits(s.tenure("restore", file, "--name="+first.Name, "--data-dir="+first.Dir, "--initial-advertise-peer-urls="+first.PeerURL), 0, "restored")
	first.Start(join...)
	first.AwaitLog(harness.Running)
	alone()
	for _, n := range nodes[1:] {
		n.Start(join...)
	}
	for _, n := range nodes[1:] {
		n.AwaitLog(harness.Joined)
	}
}

func TestNoTokenOrTimestampRepeatsAfterARestoreNorAfterASecond(t *testing.T) {
	s := emptyShell(t)
	nodes := s.StartNodes(2)
	s.useEndpoints(s.Endpoints...)
	service := s.StartService("tso", 2, "--dial-timeout=2m")
	calls := load.Against(s.Scope, service.Endpoints(), 2, 5*time.Millisecond)
	awaitTokensAbove := s.keepHolding()
	awaitTokensAbove(0)
	lateWrites, freeze := s.holdWithWritesInFlight()
	file := filepath.Join(t.TempDir(), "etcd.db")
	s.exits(s.tenure("backup", file), 0, "")

	// The backup shows these holders, and this primary, as alive.
	freeze()
	frozen := service.Primary()
	s.Must(frozen.Freeze())
	service.Primary(frozen)
	// Ordinary timestamps follow the clock, so only ones that are ahead of it could repeat.
	s.Must(load.NewClient(s.Scope, tso.Config{Endpoints: service.Endpoints()}).Advance(s.Ctx, tso.At(time.Now().Add(50*time.Second)), false))
	calls.Gap()

	lost := s.revision()
	s.loseAndRestore(nodes, file, func() {
		s.Require(s.revision() > lost, "the revision has gone back")
		for _, write := range lateWrites {
			s.Must(write.Deliver(s.Ctx))
		}
		s.Must(frozen.Resume())
	})
	awaitTokensAbove(lost)
	calls.Gap()
	late, err := s.Client.Get(s.Ctx, "/late/", clientv3.WithPrefix())
	s.Must(err)
	s.Require(late.Count == 0, "former holders wrote %v", late.Kvs)
	s.Require(len(service.Running()) == 2, "an instance has exited")

	// This time no instance survives that could notice a lower bound.
	lost = s.revision()
	survivors := service.Running()
	s.loseAndRestore(nodes, file, func() {
		s.Require(s.revision() > lost, "the revision has gone back")
		for _, in := range survivors {
			in.Kill()
		}
		s.Start("new", "tso", s.InstanceFlags("new", "--listen-addr="+survivors[0].Address)...)
	})
	awaitTokensAbove(lost)
	calls.Gap()
	s.Must(calls.Stop().Violation())
}
