package election_test

import (
	"context"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func TestTermSurvivesTroubleWithEtcdsLeader(t *testing.T) {
	const term = 12 * time.Second // several of etcd's own elections
	for name, fault := range map[string]func(*claimtest.Cluster, int) func(){
		"stopped":  func(c *claimtest.Cluster, leader int) func() { c.Stop(leader); return func() {} },
		"isolated": (*claimtest.Cluster).Isolate,
		"silent":   (*claimtest.Cluster).Silence,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, claimtest.Config{Members: 3})
			primary := f.next(f.run(f.etcd.Client(), election.Config{Name: "a", Term: term}))
			leader, err := f.etcd.Leader(f.ctx)
			OK(t, err)
			defer fault(f.etcd, leader)()
			select {
			case <-primary.ctx.Done():
				t.Fatal(context.Cause(primary.ctx))
			case <-time.After(term): // past any deadline from before the fault
			}
		})
	}
}

func TestLongOutageEndsTheTermButNotTheElection(t *testing.T) {
	for name, stopped := range map[string][]int{"no quorum": {0, 1}, "all down": {0, 1, 2}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, claimtest.Config{Members: 3})
			old := f.next(f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm}))
			b := f.run(f.etcd.Client(), election.Config{Name: "b", Term: shortTerm})
			f.etcd.Stop(stopped...)
			Next(t, old.ctx.Done())
			Is(t, context.Cause(old.ctx), claim.ErrExpired)
			f.awaitLog(old.by, "still trying")

			OK(t, f.etcd.Restart(f.ctx))
			Next(t, f.began)
			if len(old.by.result)+len(b.result) > 0 {
				t.Fatal("a candidate gave up")
			}
		})
	}
}

func TestFullEtcdEndsTheTermUntilSpaceIsFreed(t *testing.T) {
	f := newFixture(t, claimtest.Config{QuotaBytes: 4 << 20})
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm})
	old := f.next(a)
	OK(t, f.etcd.Fill(f.ctx))
	Next(t, old.ctx.Done())
	Is(t, context.Cause(old.ctx), rpctypes.ErrNoSpace)
	f.awaitLog(a, "cause=no_space")
	f.awaitLog(a, "still trying")

	OK(t, f.etcd.Free(f.ctx))
	f.next(a)
}

func TestRestoredSnapshotStopsTheCandidate(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	restore, err := f.etcd.Backup(f.ctx)
	OK(t, err)
	Advance(t, f.etcd.Client())
	a := f.run(f.etcd.Client(), election.Config{Name: "a", Term: shortTerm})
	f.next(a)
	OK(t, restore(f.ctx))
	Is(t, Next(t, a.result), claim.ErrRewound)
}

func TestHandoversGoOnPastASilentMember(t *testing.T) {
	for name, dial := range Dialers {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, claimtest.Config{Members: 3})
			// With this term length, no probe reads the pulse during the test, and no write times
			// out.
			cfg := election.Config{Name: "a", Term: longTerm}
			client := dial(t, f.etcd.ClientConfig())
			ReachAll(t, client, 3)
			leader, err := f.etcd.Leader(f.ctx)
			OK(t, err)
			defer f.etcd.Freeze((leader + 1) % 3)()

			a := f.run(client, cfg)
			for range 6 {
				OK(t, f.next(a).Handover(f.ctx, "a"))
			}
		})
	}
}
