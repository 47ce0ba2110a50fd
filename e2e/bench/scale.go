package bench

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenure/tenure/e2e/harness"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/services/scheduling/placement"
)

const scaleStores = 100

// A bigCluster is the placement code's state for many regions, with its results.
type bigCluster struct {
	*placement.Cluster
	scope   *harness.Scope
	regions int
	now     time.Time

	bytesPerRegion                       float64
	heartbeat, withoutDecoding, decision sample
}

// scale compares a million regions with a tenth of that.
func scale(r run) {
	small, large := newBigCluster(r.Scope, 100_000), newBigCluster(r.Scope, 1_000_000)
	interleave(r.Rounds, (*bigCluster).timeHeartbeats, small, large)
	small.addStore(scaleStores + 1)
	large.addStore(scaleStores + 1)
	interleave(r.Rounds, (*bigCluster).timeDecisions, small, large)

	const measure = "1,000,000 regions against 100,000: "
	r.compare(measure+"one heartbeat", large.heartbeat, small.heartbeat, inSeconds, atMost(2))
	r.compare(measure+"one heartbeat, without decoding", large.withoutDecoding, small.withoutDecoding, inSeconds, noTarget)
	r.compare(measure+"one decision", large.decision, small.decision, inSeconds, atMost(2))
	r.check(measure+"memory per region", inBytes(large.bytesPerRegion), inBytes(small.bytesPerRegion),
		"< 1 KiB", max(large.bytesPerRegion, small.bytesPerRegion) < 1024)
}

func newBigCluster(s *harness.Scope, regions int) *bigCluster {
	order := rand.Perm(regions) //nolint:gosec // It is not a secret.
	before := liveHeap()
	c := &bigCluster{scope: s, regions: regions, now: time.Now()}
	c.Cluster = placement.New(placement.Defaults(), nil, c.now)
	for id := range scaleStores {
		c.addStore(id + 1)
	}
	for _, n := range order {
		c.report(balancedRegion(n, regions, scaleStores))
	}
	c.bytesPerRegion = (liveHeap() - before) / float64(regions)
	runtime.KeepAlive(order)
	return c
}

func (c *bigCluster) addStore(id int) {
	record, err := c.Admit(balancedStore(id), c.now)
	c.scope.Must(err)
	c.Apply(record, c.now)
	c.HearStore(record.ID, balancedStore(id).GetCapacityBytes(), c.now)
}

// report delivers a region's heartbeat from its leader.
func (c *bigCluster) report(r *pb.Region) { c.scope.Must(c.HearRegion(r.GetLeaderStoreId(), r, c.now)) }

// timeHeartbeats times reports of new sizes for random regions, starting from their encoded bytes.
func (c *bigCluster) timeHeartbeats() {
	const count, batch = 100_000, 250
	var messages [][]byte
	for range count / batch {
		req := &pb.HeartbeatRequest{}
		for range batch {
			r := balancedRegion(rand.IntN(c.regions), c.regions, scaleStores) //nolint:gosec // It is not a secret.
			r.SizeBytes += uint64(len(c.heartbeat))
			req.Regions = append(req.Regions, r)
		}
		message, err := proto.Marshal(req)
		c.scope.Must(err)
		messages = append(messages, message)
	}
	start, applying := time.Now(), time.Duration(0)
	for _, message := range messages {
		req := &pb.HeartbeatRequest{}
		c.scope.Must(proto.Unmarshal(message, req))
		decoded := time.Now()
		for _, r := range req.GetRegions() {
			c.report(r)
		}
		applying += time.Since(decoded)
	}
	c.heartbeat.add(time.Since(start).Seconds() / count)
	c.withoutDecoding.add(applying.Seconds() / count)
}

// timeDecisions times ten scheduling rounds that fill the new store, and divides by their moves.
func (c *bigCluster) timeDecisions() {
	var spent time.Duration
	moves := 0
	for range 10 {
		start := time.Now()
		c.Decide(c.now)
		spent += time.Since(start)
		for events := c.Events(); len(events) > 0; events = c.Events() {
			for _, e := range events {
				if e.Command != nil {
					c.obey(e.Command)
				} else if e.Move.GetOutcome() == pb.Outcome_OUTCOME_DONE {
					moves++
				}
			}
		}
	}
	c.scope.Require(moves > 0, "the new store is full after %d runs: use fewer --rounds", len(c.decision))
	c.decision.add(spent.Seconds() / float64(moves))
}

// obey carries out a command at once, and reports the changed region.
func (c *bigCluster) obey(command *pb.Command) {
	r, store := c.RegionByID(command.GetRegionId()), command.GetStoreId()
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
	c.report(r)
}
