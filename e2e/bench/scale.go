package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

const scaleStores = 100

// A large is the placement core with many regions, and what was measured on it.
type large struct {
	*placement.Cluster
	regions int
	now     time.Time

	bytesEach                     float64
	heartbeat, applying, decision sample
}

// scale compares a million regions with a tenth of that.
func scale(_ context.Context, cfg Config, r *report) error {
	small, big := &large{regions: 100_000}, &large{regions: 1_000_000}
	if err := errors.Join(small.fill(), big.fill()); err != nil {
		return err
	}
	if err := interleave(cfg.Rounds, small.hear, big.hear); err != nil {
		return err
	}
	if err := errors.Join(small.admit(scaleStores+1), big.admit(scaleStores+1), interleave(cfg.Rounds, small.decide, big.decide)); err != nil {
		return err
	}
	double := target{"≤ 2x", func(ratio, _ float64) bool { return ratio <= 2 }}
	r.compare("one heartbeat, 1,000,000 regions beside 100,000", big.heartbeat, small.heartbeat, inSeconds, double)
	r.compare("the same, without decoding", big.applying, small.applying, inSeconds, noTarget)
	r.compare("one decision, 1,000,000 regions beside 100,000", big.decision, small.decision, inSeconds, double)
	r.row("memory per region, 1,000,000 regions beside 100,000", inBytes(big.bytesEach), inBytes(small.bytesEach), "", "< 1 KiB", max(big.bytesEach, small.bytesEach) < 1024)
	return nil
}

func (l *large) admit(id int) error {
	record, err := l.Admit(evenStore(id), l.now)
	if err == nil {
		l.Apply(record, l.now)
		l.HearStore(record.ID, evenStore(id).GetCapacityBytes(), l.now)
	}
	return err
}

func (l *large) fill() (err error) {
	order := rand.Perm(l.regions) //nolint:gosec // It is not a secret.
	before := liveHeap()
	l.now = time.Now()
	l.Cluster = placement.New(placement.Defaults(), nil, l.now)
	for id := range scaleStores {
		err = errors.Join(err, l.admit(id+1))
	}
	for _, n := range order {
		r := evenRegion(n, l.regions, scaleStores)
		err = errors.Join(err, l.HearRegion(r.GetLeaderStoreId(), r, l.now))
	}
	l.bytesEach = (liveHeap() - before) / float64(len(order))
	runtime.KeepAlive(order)
	return err
}

// hear times reports of random regions with new sizes, from their bytes on the wire.
func (l *large) hear() error {
	const count, batch = 100_000, 250
	var messages [][]byte
	for range count / batch {
		req := &pb.HeartbeatRequest{}
		for range batch {
			r := evenRegion(rand.IntN(l.regions), l.regions, scaleStores) //nolint:gosec // It is not a secret.
			r.SizeBytes += uint64(len(l.heartbeat))
			req.Regions = append(req.Regions, r)
		}
		message, err := proto.Marshal(req)
		if err != nil {
			return err
		}
		messages = append(messages, message)
	}
	start, applying := time.Now(), time.Duration(0)
	for _, message := range messages {
		req := &pb.HeartbeatRequest{}
		if err := proto.Unmarshal(message, req); err != nil {
			return err
		}
		decoded := time.Now()
		for _, r := range req.GetRegions() {
			if err := l.HearRegion(r.GetLeaderStoreId(), r, l.now); err != nil {
				return err
			}
		}
		applying += time.Since(decoded)
	}
	l.heartbeat, l.applying = append(l.heartbeat, time.Since(start).Seconds()/count), append(l.applying, applying.Seconds()/count)
	return nil
}

// decide times rounds in which a new store is being filled, per move that they begin.
func (l *large) decide() error {
	var spent time.Duration
	moves := 0
	for range 10 {
		start := time.Now()
		l.Decide(l.now)
		spent += time.Since(start)
		for events := l.Events(); len(events) > 0; events = l.Events() {
			for _, e := range events {
				if e.Command != nil {
					if err := l.obey(e.Command); err != nil {
						return err
					}
				} else if e.Move.GetOutcome() == pb.Outcome_OUTCOME_DONE {
					moves++
				}
			}
		}
	}
	if moves == 0 {
		return fmt.Errorf("the new store is full after %d runs: use fewer --rounds", len(l.decision))
	}
	l.decision = append(l.decision, spent.Seconds()/float64(moves))
	return nil
}

func (l *large) obey(command *pb.Command) error {
	r, store := l.RegionByID(command.GetRegionId()), command.GetStoreId()
	r.Epoch.ConfVersion++
	switch command.GetStep() {
	case pb.Step_STEP_ADD_LEARNER:
		r.Peers = append(r.Peers, &pb.Peer{StoreId: store, Learner: true})
	case pb.Step_STEP_PROMOTE:
		r.Peer(store).Learner = false
	case pb.Step_STEP_REMOVE:
		r.Peers = slices.DeleteFunc(r.Peers, func(p *pb.Peer) bool { return p.GetStoreId() == store })
	default:
		r.Epoch, r.LeaderStoreId, r.LeaderTerm = command.GetEpoch(), store, r.GetLeaderTerm()+1
	}
	return l.HearRegion(r.GetLeaderStoreId(), r, l.now)
}
