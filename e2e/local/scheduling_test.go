package local_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/e2e/traces"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

type (
	storeJSON  struct{ State, Replicas string }
	regionJSON struct {
		ID    string
		Peers []struct {
			StoreID string `json:"store_id"`
		}
	}
)

func TestDrainGoesOnThroughAFailover(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	storage, err := s.StartStorage(s.ctx, 2, nil, simulator.Config{Stores: 4, Zones: 1, Regions: 24, Replicas: 3, CopyTicks: 4})
	ok(t, err)
	if got := result[[]regionJSON](s, "regions", "--key", `k0000007\x00`); len(got) != 1 || got[0].ID != "8" {
		t.Errorf("the key is in %v", got)
	}
	if got := result[[]regionJSON](s, "regions", "--store=2", "--from=k0000012", "--limit=0"); len(got) != 9 {
		t.Errorf("store 2 has %v", got)
	}
	s.exits(s.start("regions", "--id=99"), 3, "region 99 has not been reported")
	s.exits(s.start("regions", `--key=\q`), 2, `as \xff`)
	s.exits(s.start("scheduling", "--down-after=1s"), 3, "down_after is 1s, and must be from 20s")
	s.exits(s.start("drain", "two"), 2, "not a store id")

	if !result[struct{ Paused bool }](s, "scheduling", "--paused").Paused {
		t.Fatal("it is not paused")
	}
	s.exits(s.start("drain", "2"), 0, "scheduling is paused")
	s.exits(s.start("drain", "3"), 3, "add a store first")
	if got := result[[]storeJSON](s, "drain", "2", "--cancel")[0]; got != (storeJSON{"STORE_STATE_UP", "18"}) {
		t.Errorf("after the cancellation, store 2 is %v", got)
	}
	drain := s.start("drain", "2", "--wait", "--timeout=2m")
	s.await(drain, "draining")
	storage.Fleet.HoldCopies(true)
	s.exits(s.start("scheduling", "--paused=false"), 0, "")
	ok(t, lab.Until(s.ctx, "a replica is being copied", func() bool { return storage.Fleet.Obeyed()[pb.Step_STEP_ADD_LEARNER] > 0 }))
	_, _, err = storage.Unseat(s.ctx, lab.Kill, func() error { return nil })
	ok(t, err)
	storage.Fleet.HoldCopies(false)

	if out := s.exits(drain, 0, "").Output(); !strings.Contains(out, "removed") {
		t.Errorf("it printed %s", out)
	}
	for _, r := range storage.Fleet.Regions() {
		if len(r.GetPeers()) != 3 || r.Peer(2) != nil {
			t.Errorf("left %v", r)
		}
	}
	if got := result[[]storeJSON](s, "stores"); got[0].Replicas != "24" || got[1] != (storeJSON{"STORE_STATE_REMOVED", "0"}) {
		t.Errorf("the stores are %v", got)
	}
	if out := s.exits(s.start("moves"), 0, "").Output(); !strings.Contains(out, " finish ") || !strings.Contains(out, " drain ") || !strings.Contains(out, " done ") {
		t.Errorf("the moves are:\n%s", out)
	}
	s.exits(s.start("drain", "2", "--cancel"), 3, "removed for good")
}

func TestMoveIsOneTraceThatReachesTheStore(t *testing.T) {
	spans := traces.Start(t).Named
	ctx, l := newLab(t, claimtest.Config{})
	service, err := l.Start(ctx, "scheduling", 1, "--http-addr=127.0.0.1:0")
	ok(t, err)
	in := service.Running()[0]
	stores, err := l.Run("stores", "tenure-demo", "simulate-stores", in.Address, "--stores=3", "--regions=1", "--replicas=2")
	ok(t, err)
	ok(t, lab.Until(ctx, "the missing replica is added", func() bool {
		done, _ := in.Metric(ctx, `tenure_scheduling_moves_total{outcome="done",reason="add_missing"}`)
		return done == 1
	}))
	if replicas, err := in.Metric(ctx, `tenure_scheduling_replicas{state="up"}`); replicas != 3 {
		t.Errorf("the gauge shows %v, %v", replicas, err)
	}
	ok(t, stores.Terminate(ctx))
	ok(t, in.Terminate(ctx))

	moves, obeyed := spans("scheduling.move"), spans("scheduling.obey")
	if len(moves) != 1 || moves[0].Parent != "" || len(moves[0].Events) < 2 || len(obeyed) < 2 {
		t.Fatalf("the spans are %v and %v", moves, obeyed)
	}
	if slices.ContainsFunc(obeyed, func(s traces.Span) bool { return s.Parent != moves[0].ID }) {
		t.Errorf("not all of %v are children of %s", obeyed, moves[0].ID)
	}
}
