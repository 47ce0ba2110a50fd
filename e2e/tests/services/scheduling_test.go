package services_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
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

// removes waits for a drain to print that its store is removed.
func (s shell) removes(drain *harness.Process) {
	if out := s.exits(drain, 0, "").Output(); !strings.Contains(out, "removed") {
		s.Fatalf("the drain printed %s", out)
	}
}

func TestDrainGoesOnThroughAFailover(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	storage := s.StartStorage(2, nil, simulator.Config{Stores: 4, Zones: 1, Regions: 24, Replicas: 3, CopyTicks: 4})
	if got := result[[]regionJSON](s, "regions", "--key", `k0000007\x00`); len(got) != 1 || got[0].ID != "8" {
		t.Errorf("the key is in %v", got)
	}
	if got := result[[]regionJSON](s, "regions", "--store=2", "--from=k0000012", "--limit=0"); len(got) != 9 {
		t.Errorf("store 2 has %v", got)
	}
	s.exits(s.tenure("regions", "--id=99"), 3, "region 99 has not been reported")
	s.exits(s.tenure("regions", `--key=\q`), 2, `as \xff`)
	s.exits(s.tenure("scheduling", "--down-after=1s"), 3, "down_after is 1s, and must be from 20s")
	s.exits(s.tenure("drain", "two"), 2, "not a store id")

	if !result[struct{ Paused bool }](s, "scheduling", "--paused").Paused {
		t.Fatal("scheduling is not paused")
	}
	s.exits(s.tenure("drain", "2"), 0, "scheduling is paused")
	s.exits(s.tenure("drain", "3"), 3, "add a store first")
	if got := result[[]storeJSON](s, "drain", "2", "--cancel")[0]; got != (storeJSON{"STORE_STATE_UP", "18"}) {
		t.Errorf("after the cancellation, store 2 is %v", got)
	}
	drain := s.tenure("drain", "2", "--wait", "--timeout=2m")
	drain.AwaitLog("draining")
	storage.Fleet.HoldCopies(true)
	s.exits(s.tenure("scheduling", "--paused=false"), 0, "")
	s.Until("a replica is being copied", func() bool { return storage.Fleet.Obeyed()[pb.Step_STEP_ADD_LEARNER] > 0 })
	storage.FailOver(harness.Kill, func() {})
	storage.Fleet.HoldCopies(false)

	s.removes(drain)
	for _, r := range storage.Fleet.Regions() {
		if len(r.GetPeers()) != 3 || r.Peer(2) != nil {
			t.Errorf("left %v", r)
		}
	}
	if got := result[[]storeJSON](s, "stores"); got[0].Replicas != "24" || got[1] != (storeJSON{"STORE_STATE_REMOVED", "0"}) {
		t.Errorf("the stores are %v", got)
	}
	if out := s.exits(s.tenure("moves"), 0, "").Output(); !strings.Contains(out, " finish ") || !strings.Contains(out, " drain ") || !strings.Contains(out, " done ") {
		t.Errorf("the moves are:\n%s", out)
	}
	s.exits(s.tenure("drain", "2", "--cancel"), 3, "removed for good")
}

func TestWrongReportIsShownAndCostsNoStore(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	settings := &pb.Settings{DisconnectAfter: durationpb.New(2 * time.Second)}
	storage := s.StartStorage(1, settings, simulator.Config{Stores: 4, Zones: 1, Regions: 24, Replicas: 3}, "--http-addr=127.0.0.1:0")
	stop := startLyingStore(s, storage.Client)
	in := storage.Running()[0]
	in.AwaitLog("disputed reports checked")
	s.exits(s.tenure("stores"), 0, "reports were not taken")
	s.Until("the dispute is counted", func() bool {
		disputes, _ := harness.Metric(s.Ctx, in.HTTPAddress(), "tenure_scheduling_disputes")
		return disputes > 0
	})
	s.exits(s.tenure("moves"), 0, "would replace more than 4 regions")
	if got := result[[]regionJSON](s, "regions"); len(got) != 24 {
		t.Fatalf("%d regions are left", len(got))
	}
	stop()

	s.removes(s.tenure("drain", "2", "--wait", "--timeout=2m"))
	if left, _ := storage.Fleet.Store(2).Replicas(s.Ctx); left > 0 {
		t.Errorf("store 2 was removed with %d replicas", left)
	}
	drain := s.tenure("drain", "5", "--wait", "--timeout=2m")
	drain.AwaitLog("tenure drain 5 --gone")
	s.Until("the dispute is withdrawn", func() bool {
		moves, err := storage.Client.Moves(s.Ctx)
		return err == nil && moves.GetDisputeCount() == 0
	})
	s.removes(s.tenure("drain", "5", "--gone"))
	s.removes(drain)
}

func TestMapRecoversFromAWrongReportThatCameFirst(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	service := s.StartService("scheduling", 1)
	client := s.SchedulingClient(scheduling.Config{Endpoints: service.Endpoints()})
	s.exits(s.tenure("scheduling", "--disconnect-after=2s"), 0, "")
	defer startLyingStore(s, client)()
	s.Until("the wrong region is known", func() bool { return len(result[[]regionJSON](s, "regions")) == 1 })

	s.Start("stores", "tenure-demo", "simulate-stores", service.Running()[0].Address, "--stores=4", "--regions=24")
	s.Until("the true regions are known", func() bool { return len(result[[]regionJSON](s, "regions")) == 24 })
}

// startLyingStore runs a lyingStore as store 5, until stop is called.
func startLyingStore(s shell, client *scheduling.Client) (stop func()) {
	other, err := simulator.New(simulator.Config{Stores: 5, Zones: 1, Replicas: 1})
	s.Must(err)
	reporter := client.NewReporter(lyingStore{other.Store(5)}, scheduling.ReporterConfig{Logger: slog.New(slog.DiscardHandler)})
	ctx, cancel := context.WithCancel(s.Ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- reporter.Run(ctx) }()
	return func() {
		cancel()
		s.Must(<-stopped)
	}
}

// A lyingStore reports that it leads one region which covers all keys.
type lyingStore struct{ simulator.Store }

func (lyingStore) Leading() []uint64 { return []uint64{999} }

func (lyingStore) Region(id uint64) *pb.Region {
	return &pb.Region{Id: id, Epoch: &pb.Epoch{Version: 1 << 60}, Peers: []*pb.Peer{{StoreId: 5}}, LeaderStoreId: 5}
}

func TestDrainFinishesInAClusterWithNoRegions(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	service := s.StartService("scheduling", 1)
	s.Start("stores", "tenure-demo", "simulate-stores", service.Running()[0].Address, "--stores=4", "--regions=0")
	s.Until("every store has connected", func() bool { return len(result[[]storeJSON](s, "stores")) == 4 })
	s.removes(s.tenure("drain", "4", "--wait"))
}

func TestMoveIsOneTraceThatReachesTheStore(t *testing.T) {
	spans := traces.Start(t).Named
	b := newTestbed(t)
	service := b.StartService("scheduling", 1, "--http-addr=127.0.0.1:0")
	in := service.Running()[0]
	stores := b.Start("stores", "tenure-demo", "simulate-stores", in.Address, "--stores=3", "--regions=1", "--replicas=2")
	b.Until("the missing replica is added", func() bool {
		done, _ := harness.Metric(b.Ctx, in.HTTPAddress(), `tenure_scheduling_moves_total{outcome="done",reason="add_missing"}`)
		return done == 1
	})
	if replicas, err := harness.Metric(b.Ctx, in.HTTPAddress(), `tenure_scheduling_replicas{state="up"}`); replicas != 3 {
		t.Errorf("the gauge shows %v, %v", replicas, err)
	}
	stores.Terminate()
	in.Terminate()

	moves, obeyed := spans("scheduling.move"), spans("scheduling.obey")
	if len(moves) != 1 || moves[0].Parent != "" || len(moves[0].Events) < 2 || len(obeyed) < 2 {
		t.Fatalf("the spans are %v and %v", moves, obeyed)
	}
	if slices.ContainsFunc(obeyed, func(s traces.Span) bool { return s.Parent != moves[0].ID }) {
		t.Errorf("not all of %v are children of %s", obeyed, moves[0].ID)
	}
}
