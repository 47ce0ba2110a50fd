package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// evenRegion returns the nth region of a balanced cluster, with keys as long as TiKV's.
func evenRegion(n, regions, stores int) *pb.Region {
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

func evenStore(id int) *pb.Store {
	return &pb.Store{Id: uint64(id), Address: fmt.Sprint("store-", id), CapacityBytes: 1 << 44}
}

// heartbeats compares the service with a server that reads the same streams and does nothing.
func heartbeats(ctx context.Context, cfg Config, r *report) error {
	const stores, regions = 10, 100_000
	led := make([][]*pb.Region, stores)
	for n := range regions {
		led[n%stores] = append(led[n%stores], evenRegion(n, regions, stores))
	}
	return withLab(ctx, cfg, 1, func(l *lab.Lab) error {
		service, err := l.Start(ctx, "scheduling", 1, "--http-addr=127.0.0.1:0")
		if err != nil {
			return err
		}
		ours := service.Running()[0]
		null, err := startNull(ctx, l)
		if err != nil {
			return err
		}
		sent := 0.0
		if err := lab.Until(ctx, "it knows every region", func() bool {
			count, _ := flood(ctx, ours, led, 256, 0)
			sent += count
			return count > 0
		}); err != nil {
			return err
		}
		for _, batch := range []int{1, 256} {
			var got, baseline sample
			contender := func(in lab.Instance, rates *sample) func() error {
				return func() error {
					start := time.Now()
					count, err := flood(ctx, in, led, batch, cfg.Duration)
					if *rates = append(*rates, count/time.Since(start).Seconds()); in == ours {
						sent += count
					}
					return err
				}
			}
			if err := interleave(cfg.Rounds, contender(ours, &got), contender(null, &baseline)); err != nil {
				return err
			}
			r.compare(fmt.Sprintf("region heartbeats, %d in a message", batch), got, baseline, perSecond, atLeast(0.5))
		}
		if taken, err := ours.Metric(ctx, `tenure_scheduling_reports_total{outcome="taken"}`); taken < sent {
			return errors.Join(err, fmt.Errorf("only %.0f of %.0f reports were taken", taken, sent))
		}
		return nil
	})
}

// flood sends every region once and then on for a time, on one stream for each store.
// It returns how many it sent, once the server has read them all.
func flood(ctx context.Context, in lab.Instance, led [][]*pb.Region, batch int, d time.Duration) (float64, error) {
	conn, err := in.Dial()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	var (
		sent    atomic.Int64
		streams sync.WaitGroup
		errs    = make([]error, len(led))
	)
	deadline := time.Now().Add(d)
	for i, regions := range led {
		streams.Go(func() {
			stream, err := pb.NewSchedulingServiceClient(conn).Heartbeat(ctx)
			if err == nil {
				err = stream.Send(&pb.HeartbeatRequest{Store: evenStore(i + 1), Incarnation: 1})
			}
			for more := true; more && err == nil; more = time.Now().Before(deadline) {
				for part := range slices.Chunk(regions, batch) {
					err = stream.Send(&pb.HeartbeatRequest{Regions: part})
					sent.Add(int64(len(part)))
				}
			}
			if err == nil {
				err = stream.CloseSend()
			}
			for stream != nil && (err == nil || errors.Is(err, io.EOF)) {
				if _, err = stream.Recv(); errors.Is(err, io.EOF) {
					return
				}
			}
			errs[i] = err
		})
	}
	streams.Wait()
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	return float64(sent.Load()), nil
}
