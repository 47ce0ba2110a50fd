package simulator_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/samples/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// The soak's check that no store obeys a former primary rests on this count.
func TestCommandOfAFormerPrimaryIsCounted(t *testing.T) {
	world, err := simulator.New(simulator.Config{Stores: 4, Zones: 1, Regions: 1, Replicas: 1})
	if err != nil {
		t.Fatal(err)
	}
	leader := world.Store(1)
	for i, step := range []struct {
		token int64
		stale int
	}{{5, 0}, {9, 0}, {5, 1}} {
		command := &pb.Command{RegionId: 1, Epoch: leader.Region(1).GetEpoch(), Step: pb.Step_STEP_ADD_LEARNER, StoreId: uint64(i + 2)}
		if err := leader.Obey(t.Context(), step.token, command); err != nil || world.StaleCommands() != step.stale {
			t.Errorf("token %d got %v, and the count is %d, want %d", step.token, err, world.StaleCommands(), step.stale)
		}
	}
}
