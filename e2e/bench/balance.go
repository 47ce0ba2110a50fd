package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// balance adds a store to a real service, and counts the moves until it is still.
func balance(ctx context.Context, cfg Config, r *report) error {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The same sizes in each run.
	for _, sizes := range []struct {
		name string
		of   func(int) uint64
	}{
		{"equal regions", nil},
		{"regions of 48 to 144 MiB", func(int) uint64 { return (48 + random.Uint64N(97)) << 20 }},
	} {
		if err := withLab(ctx, cfg, 1, func(l *lab.Lab) error {
			storage, err := l.StartStorage(ctx, 1, nil, simulator.Config{Stores: 10, Zones: 1, Regions: 2000, Replicas: 3, Size: sizes.of})
			if err != nil {
				return err
			}
			before, err := awaitStill(ctx, storage)
			if err != nil {
				return err
			}
			fewest := fewestMoves(storage.Fleet.Regions(), 11)
			storage.Fleet.Start(storage.Fleet.AddStore(1 << 40))
			after, err := awaitStill(ctx, storage)
			if err != nil {
				return err
			}
			spread, ratio := imbalance(storage.Fleet.Regions(), 11), float64(after-before)/float64(fewest)
			r.row("an 11th store, "+sizes.name+": fullest less emptiest store", fmt.Sprintf("%.1f%% of the mean", 100*spread), "", "", "≤ 5%", spread <= 0.05)
			r.row("moves for that, beside the fewest possible ("+sizes.name+")", fmt.Sprint(after-before), fmt.Sprint(fewest),
				fmt.Sprintf("%.2fx", ratio), "≤ 1.15x", ratio <= 1.15)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// awaitStill waits for three seconds without a move, and returns how many have begun.
func awaitStill(ctx context.Context, storage *lab.Storage) (begun uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	busy := time.Now()
	err = storage.AwaitMoves(ctx, "the cluster is still", func(moves []*pb.Move) bool {
		for _, m := range moves {
			if m.GetId() > begun || m.GetOutcome() == pb.Outcome_OUTCOME_UNSPECIFIED {
				begun, busy = max(begun, m.GetId()), time.Now()
			}
		}
		return time.Since(busy) > 3*time.Second
	})
	return begun, err
}

// fewestMoves is a lower bound: the largest regions that bring an empty store to
// within 5% of the others, with no move for a leader.
func fewestMoves(regions []*pb.Region, stores int) (moves int) {
	var (
		sizes        []float64
		total, moved float64
	)
	for _, r := range regions {
		sizes = append(sizes, float64(r.GetSizeBytes()))
		total += float64(r.GetSizeBytes()) * float64(len(r.GetPeers()))
	}
	slices.Sort(sizes)
	for ; (total-moved)/float64(stores-1)-moved > 0.05*total/float64(stores); moves++ {
		moved += sizes[len(sizes)-1-moves]
	}
	return moves
}

func imbalance(regions []*pb.Region, stores int) float64 {
	used, total := make([]float64, stores), 0.0
	for _, r := range regions {
		for _, p := range r.GetPeers() {
			used[p.GetStoreId()-1] += float64(r.GetSizeBytes())
			total += float64(r.GetSizeBytes())
		}
	}
	return (slices.Max(used) - slices.Min(used)) / (total / float64(stores))
}
