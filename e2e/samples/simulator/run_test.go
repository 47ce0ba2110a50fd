package simulator_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/samples/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

const (
	step = 100 * time.Millisecond
	// The times below are in steps.
	maxDelay    = 5
	noticeAfter = 5
	// knownAfter is how long after a store stops a command can still arrive that assumes it is
	// running: the time until the primary counts it as disconnected, plus the network's delays.
	knownAfter = 20 + 2*maxDelay + 2
)

// A run connects the placement code to simulated stores, through a network that delays, reorders,
// repeats and loses messages. It uses one goroutine, and its seed determines every random choice.
type run struct {
	*testing.T
	*rand.Rand
	world        *simulator.World
	cluster      *placement.Cluster
	steps        int
	lossy        bool
	wrongReports bool             // some reports are wrong, so true ones may be disputed
	inFlight     map[int][]func() // by the step of delivery

	// What etcd would hold.
	settings placement.Settings
	records  map[uint64]placement.Record

	stoppedAt map[uint64]int
	// inForce maps each value of the Replicas setting to the last step at which it applied.
	inForce map[int]int
	begun   int
	ended   map[pb.Outcome]int
}

func newRun(t *testing.T, seed uint64, cfg simulator.Config) *run {
	t.Parallel()
	r := &run{
		T: t, Rand: rand.New(rand.NewPCG(seed, 0)), //nolint:gosec // A seed must give the same run each time.
		inFlight: map[int][]func(){}, records: map[uint64]placement.Record{}, stoppedAt: map[uint64]int{},
		inForce: map[int]int{}, ended: map[pb.Outcome]int{},
		settings: placement.Settings{Replicas: cfg.Replicas, MovesPerStore: 4, DisconnectAfter: 2 * time.Second, DownAfter: 6 * time.Second, MoveTimeout: 8 * time.Second},
	}
	cfg.CopyTicks, cfg.NoticeTicks = 4, noticeAfter
	var err error
	if r.world, err = simulator.New(cfg); err != nil {
		t.Fatal(err)
	}
	r.failOver()
	return r
}

// start has a monotonic clock reading, as the real service's times do. Subtracting such times is
// much cheaper, and the placement code does that for each peer in each round.
var start = time.Now()

func (r *run) now() time.Time { return start.Add(time.Duration(r.steps) * step) }

// post delivers a message from the primary in a later step.
func (r *run) post(deliver func()) {
	at := r.steps + 1
	if r.lossy {
		at += r.IntN(maxDelay)
	}
	r.inFlight[at] = append(r.inFlight[at], deliver)
}

func (r *run) store(record placement.Record) {
	r.records[record.ID] = record
	r.cluster.Apply(record, r.now())
}

// failOver replaces the primary. The old one's commands stay in flight, and stores obey them.
func (r *run) failOver() {
	var records []placement.Record
	for _, id := range slices.Sorted(maps.Keys(r.records)) {
		records = append(records, r.records[id])
	}
	r.cluster = placement.New(r.settings, records, r.now())
	for _, id := range r.world.Stores() {
		if _, stopped := r.stoppedAt[id]; !stopped {
			r.connect(id)
		}
	}
}

func (r *run) connect(id uint64) {
	store, cluster := r.world.Store(id), r.cluster
	record, err := cluster.Admit(store.Describe(), r.now())
	if err != nil {
		r.Fatal(err)
	}
	r.store(record)
	cluster.HearStore(id, store.Describe().GetCapacityBytes(), r.now())
	cluster.Connect(id, true, r.now())
	report := func(ids ...uint64) {
		r.inFlight[r.steps+1] = append(r.inFlight[r.steps+1], func() {
			for _, region := range ids {
				r.report(cluster, id, store.Region(region))
			}
		})
	}
	store.OnChange(report)
	report(store.Leading()...)
}

func (r *run) report(to *placement.Cluster, from uint64, region *pb.Region) {
	if region == nil {
		return
	}
	r.send(from, func() {
		err := to.HearRegion(from, region, r.now())
		if err != nil && !errors.Is(err, placement.ErrStale) && (!r.wrongReports || !errors.Is(err, placement.ErrDisputed)) {
			r.Fatalf("step %d: a true report was refused: %v: %v", r.steps, region, err)
		}
	})
}

func (r *run) reportAll(to *placement.Cluster, from uint64) {
	store := r.world.Store(from)
	for _, id := range store.Leading() {
		r.report(to, from, store.Region(id))
	}
}

// send keeps the order of one store's messages, as a stream does. Two stores' messages can be reordered.
func (r *run) send(from uint64, deliver func()) {
	at := r.steps + 1
	if r.lossy {
		at += int(from) % (maxDelay - 1)
	}
	r.inFlight[at] = append(r.inFlight[at], deliver)
}

func (r *run) answer(to *placement.Cluster, request *placement.InventoryRequest) {
	if !r.running(request.Store) {
		return
	}
	r.reportAll(to, request.Store)
	replicas, _ := r.world.Store(request.Store).Replicas(r.Context())
	r.send(request.Store, func() {
		to.HearInventory(request.Store, &pb.Inventory{Request: request.Number, Replicas: new(uint64(replicas))})
	})
}

// removeGone acts as an administrator who removes every draining store that has stopped.
func (r *run) removeGone() {
	for _, id := range r.world.Stores() {
		if !r.running(id) && r.records[id].Phase == placement.Draining {
			if record, err := r.cluster.RemoveGone(id, r.now()); err == nil {
				r.store(record)
			}
		}
	}
}

func (r *run) stop(id uint64) {
	r.world.Store(id).SetStopped(true)
	r.stoppedAt[id] = r.steps
}

func (r *run) restart(id uint64) {
	delete(r.stoppedAt, id)
	r.world.Store(id).SetStopped(false)
	r.connect(id)
}

func (r *run) step() {
	r.steps++
	r.inForce[r.settings.Replicas] = r.steps
	r.world.Tick()
	for _, deliver := range r.inFlight[r.steps] {
		deliver()
	}
	delete(r.inFlight, r.steps)
	for _, id := range r.world.Stores() {
		if _, stopped := r.stoppedAt[id]; !stopped {
			r.cluster.HearStore(id, r.world.Store(id).Describe().GetCapacityBytes(), r.now())
		}
	}
	r.cluster.Decide(r.now())
	for record, due := r.cluster.NextRecordToSave(r.now()); due; record, due = r.cluster.NextRecordToSave(r.now()) {
		if r.store(record); record.Phase == placement.Removed {
			r.stop(record.ID)
			r.checkHasNoVoter(record.ID)
		}
	}
	r.removeGone()
	for _, e := range r.cluster.Events() {
		switch {
		case e.Request != nil:
			cluster := r.cluster
			r.post(func() { r.answer(cluster, e.Request) })
		case e.Verdict != nil:
		case e.Command != nil:
			copies := 1
			if r.lossy {
				copies = []int{0, 1, 1, 1, 1, 2}[r.IntN(6)]
			}
			for range copies {
				r.post(func() { r.obey(e.Leader, e.Command) })
			}
		case e.Move.GetOutcome() == pb.Outcome_OUTCOME_UNSPECIFIED:
			r.begun++
		default:
			r.ended[e.Move.GetOutcome()]++
		}
	}
}

// checkHasNoVoter fails if a store has a voter. A learner is allowed: a late command can add one.
func (r *run) checkHasNoVoter(id uint64) {
	for _, region := range r.world.Regions() {
		if p := region.Peer(id); p != nil && !p.GetLearner() {
			r.Fatalf("step %d: store %d was removed with a voter of %v", r.steps, id, region)
		}
	}
}

// obey delivers a command, and fails the test if it cost the region its quorum or a needed voter.
func (r *run) obey(leader uint64, command *pb.Command) {
	store := r.world.Store(leader)
	before := store.Region(command.GetRegionId())
	if store.Obey(r.Context(), 1, command) != nil {
		return
	}
	voters, live := 0, 0
	for _, p := range before.GetPeers() {
		concerned := p.GetStoreId() == command.GetStoreId()
		if concerned && command.GetStep() == pb.Step_STEP_PROMOTE && p.GetLagging() && r.running(p.GetStoreId()) && !r.lossy {
			r.Fatalf("step %d: a learner was promoted before it had caught up: %v", r.steps, before)
		}
		if (concerned && command.GetStep() == pb.Step_STEP_REMOVE) || (p.GetLearner() && (!concerned || command.GetStep() != pb.Step_STEP_PROMOTE)) {
			continue
		}
		voters++
		if at, stopped := r.stoppedAt[p.GetStoreId()]; !stopped || r.steps-at < knownAfter {
			live++
		}
	}
	if 2*live <= voters {
		r.Fatalf("step %d: %v left %d live voters of %d in %v", r.steps, command, live, voters, before)
	}
	fewest := r.settings.Replicas
	for replicas, last := range r.inForce {
		if r.steps-last <= maxDelay+1 {
			fewest = min(fewest, replicas)
		}
	}
	if command.GetStep() == pb.Step_STEP_REMOVE && !before.Peer(command.GetStoreId()).GetLearner() && voters < fewest {
		r.Fatalf("step %d: %v left %d voters where %d are wanted in %v", r.steps, command, voters, fewest, before)
	}
}

func (r *run) running(id uint64) bool {
	_, stopped := r.stoppedAt[id]
	return !stopped
}

// settle steps until no move has begun or been in flight for longer than the longest timeout.
func (r *run) settle() {
	r.Helper()
	for quiet, limit := 0, r.steps+20_000; quiet < 200; quiet++ {
		begun := r.begun
		r.step()
		moves := r.cluster.Moves(r.now())
		if r.begun != begun || (len(moves) > 0 && moves[len(moves)-1].GetOutcome() == pb.Outcome_OUTCOME_UNSPECIFIED) {
			quiet = 0
		}
		if r.steps > limit {
			r.Fatalf("the moves never stopped; the last moves: %v", moves[max(len(moves)-5, 0):])
		}
	}
}
