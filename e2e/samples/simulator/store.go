package simulator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A Store is one simulated store, as a scheduling.Reporter sees it.
type Store struct {
	w  *World
	id uint64
}

// Store returns one of the world's stores.
func (w *World) Store(id uint64) Store { return Store{w, id} }

// OnChange sets what is called, with the world locked, when a region that the store
// leads has changed.
func (s Store) OnChange(changed func(regionIDs ...uint64)) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	s.w.store(s.id).changed = changed
}

// SetStopped stops the store or starts it again, with its data.
func (s Store) SetStopped(stopped bool) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	s.w.store(s.id).stopped, s.w.store(s.id).stoppedAt = stopped, s.w.ticks
	// A region that gets its quorum back reports again.
	for _, r := range s.w.regions {
		if !stopped && r.Peer(s.id) != nil {
			s.w.announce(r)
		}
	}
}

// Describe returns the store's id, address, labels and capacity.
func (s Store) Describe() *pb.Store {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	return s.w.store(s.id).Store
}

func (s Store) leads(r *region) bool {
	return r != nil && r.GetLeaderStoreId() == s.id && !r.Peer(s.id).GetLagging() && s.w.working(r)
}

// Leading returns the ids of the regions that it leads.
func (s Store) Leading() (ids []uint64) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	for _, r := range s.w.regions {
		if s.leads(r) {
			ids = append(ids, r.GetId())
		}
	}
	return ids
}

// Replicas counts the regions that have a peer on this store.
func (s Store) Replicas(context.Context) (n int, _ error) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	for _, r := range s.w.regions {
		if r.Peer(s.id) != nil {
			n++
		}
	}
	return n, nil
}

// Region returns a region that it leads, or nil.
func (s Store) Region(id uint64) *pb.Region {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	if r := s.w.byID[id]; s.leads(r) {
		return proto.CloneOf(r.Region)
	}
	return nil
}

// Obey applies a command, whatever its token.
func (s Store) Obey(_ context.Context, token int64, command *pb.Command) error {
	w := s.w
	w.mu.Lock()
	defer w.mu.Unlock()
	r, target := w.byID[command.GetRegionId()], command.GetStoreId()
	switch {
	case !s.leads(r):
		return errors.New("not the leader")
	case !proto.Equal(command.GetEpoch(), r.GetEpoch()):
		return errors.New("the epoch has changed")
	case target == 0 || target > uint64(len(w.stores)):
		return fmt.Errorf("there is no simulated store %d", target)
	}
	if leader := w.store(s.id); token < leader.token {
		w.staleCommands++
	} else {
		leader.token = token
	}
	switch step, p := command.GetStep(), r.Peer(target); {
	case step == pb.Step_STEP_ADD_LEARNER && p == nil:
		r.Peers, r.copiedAt[target] = append(r.Peers, &pb.Peer{StoreId: target, Learner: true, Lagging: true}), w.ticks+w.cfg.CopyTicks
		r.Epoch.ConfVersion++
	case step == pb.Step_STEP_PROMOTE && p.GetLearner():
		p.Learner = false
		r.Epoch.ConfVersion++
	case step == pb.Step_STEP_REMOVE && p != nil && target != s.id:
		r.Peers = slices.DeleteFunc(r.Peers, func(q *pb.Peer) bool { return q == p })
		r.Epoch.ConfVersion++
	case step == pb.Step_STEP_TRANSFER_LEADER && p != nil && !p.GetLearner() && !p.GetLagging() && !w.store(target).stopped:
		r.LeaderStoreId = target
		r.LeaderTerm++
	default:
		return fmt.Errorf("%s is not possible for store %d", step.Word(), target)
	}
	w.obeyed[command.GetStep()]++
	w.announce(r)
	return nil
}
