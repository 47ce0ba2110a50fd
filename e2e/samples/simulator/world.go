// Package simulator has simulated stores. They speak the Scheduling service's real
// API and obey its commands, but hold no data, and their consensus groups are
// entries in one process's memory.
//
// A simulated leader obeys any command that has the right epoch, even one that
// loses the region's quorum. So the simulator hides no mistake of the service.
package simulator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// Config describes a [World]. Time passes in calls of [World.Tick].
type Config struct {
	// Stores have ids that start at 1, and are assigned to the zones in turn.
	Stores, Zones     int
	Regions, Replicas int
	// Size returns the size of the nth region. The default is 96 MiB.
	Size func(n int) uint64
	// Epoch is the initial value of each region's versions and leader term.
	Epoch uint64
	// CopyTicks is how long a learner lags, and NoticeTicks how long the other
	// peers take to notice that one has stopped.
	CopyTicks, NoticeTicks int
}

// A World is some simulated stores and their regions. It is safe for concurrent use.
type World struct {
	cfg Config

	mu            sync.Mutex
	ticks         int
	held          bool              // learners do not catch up
	stores        []*simulatedStore // by id, from 1
	regions       []*region         // in key order
	byID          map[uint64]*region
	lastID        uint64
	obeyed        map[pb.Step]int
	staleCommands int
}

type simulatedStore struct {
	*pb.Store
	stopped   bool
	stoppedAt int
	token     int64 // the newest token that it has obeyed
	changed   func(regionIDs ...uint64)
}

type region struct {
	*pb.Region
	copiedAt map[uint64]int // by store: when a learner catches up
}

// New returns a world whose regions are placed evenly.
func New(cfg Config) (*World, error) {
	if cfg.Zones < 1 || cfg.Regions < 0 || cfg.Replicas < 1 || cfg.Stores < cfg.Replicas {
		return nil, errors.New("simulator: it needs a zone, a replica, and as many stores as replicas")
	}
	w := &World{cfg: cfg, byID: map[uint64]*region{}, obeyed: map[pb.Step]int{}}
	for range cfg.Stores {
		w.AddStore(1 << 40)
	}
	key := func(n int) []byte {
		if n%cfg.Regions == 0 {
			return nil
		}
		return fmt.Appendf(nil, "k%07d", n)
	}
	for n := range cfg.Regions {
		r := &pb.Region{
			StartKey: key(n), EndKey: key(n + 1), SizeBytes: 96 << 20, LeaderStoreId: uint64(n%cfg.Stores + 1),
			Epoch: &pb.Epoch{Version: cfg.Epoch, ConfVersion: cfg.Epoch}, LeaderTerm: cfg.Epoch,
		}
		if cfg.Size != nil {
			r.SizeBytes = cfg.Size(n)
		}
		for i := range cfg.Replicas {
			r.Peers = append(r.Peers, &pb.Peer{StoreId: uint64((n+i)%cfg.Stores + 1)})
		}
		w.insert(n, r)
	}
	return w, nil
}

func (w *World) insert(at int, state *pb.Region) *region {
	w.lastID++
	r := &region{state, map[uint64]int{}}
	r.Id, w.byID[w.lastID], w.regions = w.lastID, r, slices.Insert(w.regions, at, r)
	return r
}

// AddStore adds an empty store, and returns its id.
func (w *World) AddStore(capacityBytes uint64) uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := len(w.stores)
	w.stores = append(w.stores, &simulatedStore{changed: func(...uint64) {}, Store: &pb.Store{
		Id: uint64(n + 1), Address: fmt.Sprintf("simulator-%d", n+1), CapacityBytes: capacityBytes,
		Labels: map[string]string{"zone": fmt.Sprintf("z%d", n%w.cfg.Zones+1)},
	}})
	return uint64(n + 1)
}

// Stores returns the ids of the stores.
func (w *World) Stores() (ids []uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.stores {
		ids = append(ids, s.GetId())
	}
	return ids
}

// Regions returns a copy of every region, in key order.
func (w *World) Regions() (regions []*pb.Region) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.regions {
		regions = append(regions, proto.CloneOf(r.Region))
	}
	return regions
}

// Obeyed counts the commands that have been applied.
func (w *World) Obeyed() map[pb.Step]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.obeyed)
}

// StaleCommands counts the commands that a store obeyed after it had obeyed a later primary.
func (w *World) StaleCommands() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.staleCommands
}

func (w *World) store(id uint64) *simulatedStore { return w.stores[id-1] }

// working reports whether r has a leader and a quorum.
func (w *World) working(r *region) bool {
	margin := 0 // running voters minus stopped ones
	for _, p := range r.GetPeers() {
		if !p.GetLearner() && w.store(p.GetStoreId()).stopped {
			margin--
		} else if !p.GetLearner() {
			margin++
		}
	}
	return margin > 0 && !w.store(r.GetLeaderStoreId()).stopped
}

// announce tells the store that leads r to report it.
func (w *World) announce(r *region) { w.store(r.GetLeaderStoreId()).changed(r.GetId()) }

// HoldCopies keeps every learner from catching up, until it is called with false.
func (w *World) HoldCopies(held bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = held
}

// Tick advances time: learners catch up, and peers notice stopped stores and elect new leaders.
func (w *World) Tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ticks++
	for _, r := range w.regions {
		changed, successor := false, uint64(0)
		for _, p := range r.GetPeers() {
			s := w.store(p.GetStoreId())
			if (s.stopped || w.held) && p.GetLearner() && p.GetLagging() {
				r.copiedAt[s.GetId()] = w.ticks + w.cfg.CopyTicks + 1
			}
			lagging := (s.stopped && w.ticks-s.stoppedAt >= w.cfg.NoticeTicks) || w.ticks < r.copiedAt[s.GetId()]
			changed, p.Lagging = changed || lagging != p.GetLagging(), lagging
			if !s.stopped && !lagging && !p.GetLearner() {
				successor = s.GetId()
			}
		}
		if former := r.GetLeaderStoreId(); successor != 0 && r.Peer(former).GetLagging() {
			if r.LeaderStoreId = successor; w.working(r) {
				r.LeaderTerm++
				changed = true
			} else {
				r.LeaderStoreId = former
			}
		}
		if changed {
			w.announce(r)
		}
	}
}

// Split splits the nth region, if it has a leader, a quorum and a key range that can be divided.
func (w *World) Split(n int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	left := w.regions[n%len(w.regions)]
	middle := append(slices.Clone(left.GetStartKey()), '5')
	if end := left.GetEndKey(); !w.working(left) || (len(end) > 0 && string(middle) >= string(end)) {
		return false
	}
	left.Epoch.Version++
	left.SizeBytes /= 2
	right := w.insert(n%len(w.regions)+1, proto.CloneOf(left.Region))
	left.EndKey, right.StartKey, right.copiedAt = middle, middle, maps.Clone(left.copiedAt)
	w.announce(left)
	w.announce(right)
	return true
}

// Merge merges the next region into the nth, if both have a leader and a quorum. A real store
// would first move their peers to the same stores.
func (w *World) Merge(n int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n %= len(w.regions); n+1 == len(w.regions) || !w.working(w.regions[n]) || !w.working(w.regions[n+1]) {
		return false
	}
	left, right := w.regions[n], w.regions[n+1]
	left.EndKey, left.SizeBytes = right.GetEndKey(), left.GetSizeBytes()+right.GetSizeBytes()
	left.Epoch.Version = max(left.GetEpoch().GetVersion(), right.GetEpoch().GetVersion()) + 1
	w.regions = slices.Delete(w.regions, n+1, n+2)
	delete(w.byID, right.GetId())
	w.announce(left)
	return true
}
