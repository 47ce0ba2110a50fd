package bench

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// balancedRegion returns the nth region of a balanced cluster, with keys as long as TiKV's.
func balancedRegion(n, regions, stores int) *pb.Region {
	key := func(n int) []byte {
		if n%regions == 0 {
			return nil
		}
		return fmt.Appendf(nil, "table-0000000000000001-row-%09d", n)
	}
	r := &pb.Region{
		Id: uint64(n + 1), StartKey: key(n), EndKey: key(n + 1), Epoch: &pb.Epoch{Version: 1, ConfVersion: 1},
		LeaderStoreId: uint64(n%stores + 1), SizeBytes: 96 << 20,
	}
	for i := range 3 {
		r.Peers = append(r.Peers, &pb.Peer{StoreId: uint64((n+i)%stores + 1)})
	}
	return r
}

func balancedStore(id int) *pb.Store {
	return &pb.Store{Id: uint64(id), Address: fmt.Sprint("store-", id), CapacityBytes: 1 << 44}
}

// heartbeats compares the service with a server that reads the same streams and does nothing.
func heartbeats(r run) {
	const stores, regions = 10, 100_000
	byLeader := make([][]*pb.Region, stores)
	for n := range regions {
		byLeader[n%stores] = append(byLeader[n%stores], balancedRegion(n, regions, stores))
	}
	r.startEtcd(1)
	ours, null := r.StartService("scheduling", 1, "--http-addr=127.0.0.1:0").Running()[0], r.startNull()
	r.Until("the service's term has begun", func() bool {
		_, err := pb.NewSchedulingServiceClient(ours.Conn).ListMoves(r.Ctx, &pb.ListMovesRequest{})
		return err == nil
	})
	// Report every region once, so that the timed runs add no new ones.
	sent := map[harness.Instance]float64{ours: sendHeartbeats(r, ours, byLeader, 256, 0)}
	for _, batch := range []int{1, 256} {
		rates := map[harness.Instance]sample{}
		interleave(r.Rounds, func(server harness.Instance) {
			start := time.Now()
			count := sendHeartbeats(r, server, byLeader, batch, r.Duration)
			rates[server] = append(rates[server], count/time.Since(start).Seconds())
			sent[server] += count
		}, ours, null)
		r.compare(fmt.Sprint("region heartbeats in batches of ", batch), rates[ours], rates[null], perSecond, atLeast(0.5))
	}
	taken := r.metric(ours.HTTPAddress(), `tenure_scheduling_reports_total{outcome="taken"}`)
	r.Require(taken >= sent[ours], "the service accepted only %.0f of %.0f reports", taken, sent[ours])
}

// sendHeartbeats reports all regions, on one stream for each store, and repeats that until d has
// passed. Once the server has read all reports, it returns how many there were.
func sendHeartbeats(r run, server harness.Instance, byLeader [][]*pb.Region, batch int, d time.Duration) float64 {
	conn := r.Connect(server.Address) // Each run starts on a new connection.
	defer conn.Close()
	var sent atomic.Int64
	deadline := time.Now().Add(d)
	r.Parallel(len(byLeader), func(i int) {
		stream, err := pb.NewSchedulingServiceClient(conn).Heartbeat(r.Ctx)
		r.Must(err)
		// If sending fails, the stream has ended, and Recv returns the reason.
		_ = stream.Send(&pb.HeartbeatRequest{Store: balancedStore(i + 1), Incarnation: 1})
		for more := true; more; more = time.Now().Before(deadline) {
			for part := range slices.Chunk(byLeader[i], batch) {
				_ = stream.Send(&pb.HeartbeatRequest{Regions: part})
				sent.Add(int64(len(part)))
			}
		}
		for err = stream.CloseSend(); err == nil; {
			_, err = stream.Recv()
		}
		r.Require(errors.Is(err, io.EOF), "send heartbeats: %w", err)
	})
	return float64(sent.Load())
}
