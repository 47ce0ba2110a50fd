package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// balance adds a store to a real service, and counts the moves until the stores are balanced.
func balance(r run) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Each run must have the same sizes.
	r.isolated(func(r run) { addStore(r, "equal regions", nil) })
	r.isolated(func(r run) {
		addStore(r, "regions of 48 to 144 MiB", func(int) uint64 { return (48 + random.Uint64N(97)) << 20 })
	})
}

func addStore(r run, name string, regionSize func(int) uint64) {
	r.startEtcd(1)
	storage := r.StartStorage(1, nil, simulator.Config{Stores: 10, Zones: 1, Regions: 2000, Replicas: 3, Size: regionSize})
	before := awaitNoMoves(r, storage)
	fewest := fewestMoves(storage.Fleet.Regions(), 11)
	storage.Fleet.Start(storage.Fleet.AddStore(1 << 40))
	moves := awaitNoMoves(r, storage) - before

	measure, spread := "adding an 11th store, "+name+": ", imbalance(storage.Fleet.Regions(), 11)
	r.check(measure+"fullest minus emptiest store", fmt.Sprintf("%.1f%% of the mean", 100*spread), "", "≤ 5%", spread <= 0.05)
	r.compareCounts(measure+"moves, against the fewest possible", float64(moves), float64(fewest), asInteger, atMost(1.15))
}

// awaitNoMoves waits for three seconds without a move, and returns how many moves have ever begun.
func awaitNoMoves(r run, storage *harness.Storage) (begun uint64) {
	defer r.Limit(5 * time.Minute)()
	lastBusy := time.Now()
	storage.AwaitMoves("no more regions move", func(moves []*pb.Move) bool {
		for _, m := range moves {
			if m.GetId() > begun || m.GetOutcome() == pb.Outcome_OUTCOME_UNSPECIFIED {
				begun, lastBusy = max(begun, m.GetId()), time.Now()
			}
		}
		return time.Since(lastBusy) > 3*time.Second
	})
	return begun
}

// fewestMoves is a lower bound on the moves that bring an empty store to within 5% of the others.
// It moves the largest regions first, and counts no move for a leader.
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

// imbalance returns the size of the fullest store minus the emptiest, as a share of the mean.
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
