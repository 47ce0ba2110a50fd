package simulator_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tenure/tenure/e2e/samples/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

var seeds = flag.Uint64("seeds", 30, "how many simulations to run")

func TestAfterFaultsRegionsAreFullyReplicatedAndMovesStop(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("repeat it with: go test ./e2e/samples/simulator -run 'Faults/^seed=%d$' -seeds %d", seed, seed+1)
				}
			})
			r := newRun(t, seed, simulator.Config{Stores: 7 + int(seed%4), Zones: 1 + int(seed%5), Regions: 40, Replicas: 3})
			r.lossy = true
			for range 1000 {
				r.disturb()
				r.step()
			}
			r.restoreQuorums()
			r.settle()
			r.checkPlacement()
			t.Logf("moves by outcome: %v", r.ended)

			// A failover starts no move in a balanced cluster either.
			begun := r.begun
			r.failOver()
			if r.settle(); r.begun != begun {
				t.Errorf("a new primary began %d moves: %v", r.begun-begun, r.cluster.Moves(r.now()))
			}
		})
	}
}

func TestWrongReportsRemoveNoStoreAndAreCorrected(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := newRun(t, seed, simulator.Config{Stores: 8, Zones: 1, Regions: 3 + int(seed%4)*20, Replicas: 3})
			r.lossy, r.wrongReports = true, true
			for i := range 1000 {
				switch dice := r.IntN(100); {
				case i%100 == 0:
					r.refresh()
				case dice < 3:
					r.misreport()
				case dice == 3:
					r.failOver()
					r.misreport()
				case dice == 4:
					r.world.Split(r.Int())
				case dice == 5 && len(r.serving()) > 4:
					if record, err := r.cluster.Drain(r.serving()[0], false, r.now()); err == nil {
						r.store(record)
					}
				}
				r.step()
			}
			r.refresh()
			r.settle()
			r.checkPlacement()
			if disputes := r.cluster.Disputes(); len(disputes) > 0 {
				t.Errorf("still disputed: %v", disputes)
			}
		})
	}
}

// refresh reports every region, as the stores do from time to time.
func (r *run) refresh() {
	for _, id := range r.world.Stores() {
		r.reportAll(r.cluster, id)
	}
}

// misreport has a store say that it alone holds a region, or all keys from there on.
func (r *run) misreport() {
	regions, serving := r.world.Regions(), r.serving()
	wrong, from := proto.CloneOf(regions[r.IntN(len(regions))]), serving[r.IntN(len(serving))]
	if r.IntN(2) == 0 {
		wrong.Id += 1 << 20
	}
	if r.IntN(2) == 0 {
		wrong.EndKey = nil
	}
	wrong.Epoch.Version += []uint64{0, 1, 100, 1 << 40}[r.IntN(4)]
	wrong.Epoch.ConfVersion += 500
	wrong.LeaderTerm += r.Uint64N(2)
	wrong.Peers, wrong.LeaderStoreId = []*pb.Peer{{StoreId: from}}, from
	_ = r.cluster.HearRegion(from, wrong, r.now()) // It may be accepted or refused.
}

// serving returns the stores that run and are to keep their replicas.
func (r *run) serving() []uint64 {
	return slices.DeleteFunc(r.world.Stores(), func(id uint64) bool { return !r.running(id) || r.records[id].Phase != placement.Serving })
}

func (r *run) disturb() {
	all, serving := r.world.Stores(), r.serving()
	some := all[r.IntN(len(all))]
	switch dice := r.IntN(1000); {
	case dice < 30:
		r.world.Split(r.Int())
	case dice < 45:
		r.world.Merge(r.Int())
	case dice < 55:
		r.failOver()
	case dice < 65 && r.running(some) && len(serving) > 5:
		r.stop(some)
	case dice >= 65 && dice < 85 && !r.running(some) && r.records[some].Phase != placement.Removed:
		r.restart(some)
	case dice >= 85 && dice < 88:
		r.connect(r.world.AddStore(uint64(1+r.IntN(3)) << 39))
	case dice >= 88 && dice < 92 && len(serving) > 5:
		if record, err := r.cluster.Drain(some, r.IntN(4) == 0, r.now()); err == nil {
			r.store(record)
		}
	case dice >= 92 && dice < 95:
		r.settings.Replicas = 2 + r.IntN(4)
		r.cluster.Configure(r.settings, r.now())
	}
}

// restoreQuorums restarts only those stores that some region needs for its quorum.
func (r *run) restoreQuorums() {
	for range knownAfter {
		r.step()
	}
	for _, region := range r.world.Regions() {
		for _, p := range region.GetPeers() {
			margin := 0
			for _, q := range region.GetPeers() {
				if !q.GetLearner() && r.running(q.GetStoreId()) {
					margin++
				} else if !q.GetLearner() {
					margin--
				}
			}
			if id := p.GetStoreId(); margin <= 0 && !r.running(id) {
				r.restart(id)
			}
		}
	}
}

func (r *run) checkPlacement() {
	serving := r.serving()
	zone := func(id uint64) string { return r.world.Store(id).Describe().GetLabels()["zone"] }
	for _, region := range r.world.Regions() {
		perZone := map[string]int{}
		for _, p := range region.GetPeers() {
			perZone[zone(p.GetStoreId())]++
			if p.GetLearner() || !slices.Contains(serving, p.GetStoreId()) {
				r.Errorf("a peer is a learner, or on a stopped or drained store: %v", region)
			}
		}
		if len(region.GetPeers()) != r.settings.Replicas {
			r.Errorf("want %d replicas: %v", r.settings.Replicas, region)
		}
		for _, id := range serving {
			if region.Peer(id) == nil && perZone[zone(id)]+1 < slices.Max(slices.Collect(maps.Values(perZone))) {
				r.Errorf("store %d would spread it better than %v: %v", id, perZone, region)
			}
		}
		if known := r.cluster.RegionByKey(region.GetStartKey()); !proto.Equal(known, region) {
			r.Errorf("the primary has %v for %v", known, region)
		}
	}
	for _, record := range r.records {
		if record.Phase == placement.Draining {
			r.Errorf("store %d is still draining", record.ID)
		}
	}
}

func TestLoadFollowsCapacityWithFewMoves(t *testing.T) {
	for name, tc := range map[string]struct {
		stores, zones int
		added         []uint64 // capacities, in units of the others'
		// leadersToo means that some stores lead only regions that the new store may not hold.
		// Balancing their leaders takes extra moves, so only moves of replicas are counted.
		leadersToo bool
	}{
		"one store":             {10, 1, []uint64{1}, false},
		"one twice as large":    {10, 1, []uint64{2}, false},
		"three at once":         {7, 1, []uint64{1, 1, 1}, false},
		"one in each zone":      {9, 3, []uint64{1, 1, 1}, false},
		"one in a zone of five": {10, 5, []uint64{1}, true},
	} {
		t.Run(name, func(t *testing.T) {
			const regions = 630
			r := newRun(t, 1, simulator.Config{Stores: tc.stores, Zones: tc.zones, Regions: regions, Replicas: 3})
			if r.settle(); r.begun > 0 {
				t.Fatalf("%d moves in a balanced cluster", r.begun)
			}
			added := 0.0
			for _, capacity := range tc.added {
				r.connect(r.world.AddStore(capacity << 40))
				added += float64(capacity)
			}
			r.settle()

			var loads, leaders []float64
			for s := range r.cluster.Stores(0, r.now()) {
				loads, leaders = append(loads, float64(s.GetUsedBytes())/float64(s.GetStore().GetCapacityBytes())), append(leaders, float64(s.GetLeaders()))
			}
			if slices.Min(loads) < 0.95*slices.Max(loads) || slices.Min(leaders) < 0.85*slices.Max(leaders) {
				t.Errorf("the loads are %.4f and the leaders %v", loads, leaders)
			}
			fewest := 0.95 * 3 * regions * added / (added + float64(tc.stores))
			moves := r.begun
			if tc.leadersToo {
				moves = r.world.Obeyed()[pb.Step_STEP_ADD_LEARNER]
			}
			if float64(moves) > 1.15*fewest {
				t.Errorf("%d moves, where %.0f would be enough", moves, fewest)
			}
		})
	}
}

// With as many zones as replicas, no replica may leave its zone.
func TestZoneThatGrowsIsBalancedWithinItself(t *testing.T) {
	r := newRun(t, 1, simulator.Config{Stores: 6, Zones: 3, Regions: 300, Replicas: 3})
	r.connect(r.world.AddStore(1 << 40))
	r.settle()
	r.checkPlacement()
	for s := range r.cluster.Stores(0, r.now()) {
		want := map[bool]uint64{true: 100, false: 150}[s.GetStore().GetLabels()["zone"] == "z1"]
		if got := s.GetReplicas(); got < want-4 || got > want+4 {
			t.Errorf("store %d has %d replicas, want about %d", s.GetStore().GetId(), got, want)
		}
	}
}
