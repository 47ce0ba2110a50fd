package races

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/e2e/unguarded"
	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func (s *stage) setReplicas(a actor, n uint32) error {
	_, err := pb.NewSchedulingServiceClient(a.conn).UpdateSettings(s.ctx, &pb.UpdateSettingsRequest{Settings: &pb.Settings{Replicas: &n}})
	return err
}

// awaitReplicasSet asks until a serves.
func (s *stage) awaitReplicasSet(a actor, n uint32) {
	s.until(a.Name+" serves", func() bool { return s.setReplicas(a, n) == nil })
}

func (s *stage) storedReplicas() uint32 {
	var settings struct{ Replicas uint32 }
	kvs := s.read("settings")
	s.require(len(kvs) == 1, "there are no stored settings")
	s.must(json.Unmarshal(kvs[0].Value, &settings))
	return settings.Replicas
}

// A delay holds back the first command on its way to a store, and hands it over in
// place of a later message. A store would see that if it turned back to a primary
// whose clock had stopped with it.
type delay struct {
	held atomic.Pointer[pb.HeartbeatResponse]
	// released is set by the script, and delivered once the store has the command.
	released, delivered atomic.Bool
}

func (d *delay) intercept(resp *pb.HeartbeatResponse) {
	switch {
	case resp.GetCommand() == nil || d.delivered.Load():
	case d.held.CompareAndSwap(nil, &pb.HeartbeatResponse{Token: resp.GetToken(), Command: resp.GetCommand()}), !d.released.Load():
		resp.Command = nil
	default:
		resp.Token, resp.Command = d.held.Load().GetToken(), d.held.Load().GetCommand()
		d.delivered.Store(true)
	}
}

// blindFence gives every response the same token, so that the client's fence refuses none.
func (s *stage) blindFence(resp *pb.HeartbeatResponse) {
	if s.brokenFence {
		resp.Token = 1
	}
}

// startStores runs two stores with this side's client. The first has the one replica
// of the one region.
func (s *stage) startStores(d *delay, instances ...actor) (stores []*witness) {
	world, err := simulator.New(simulator.Config{Stores: 2, Zones: 1, Regions: 1, Replicas: 1})
	s.must(err)
	ctx, stop := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	s.lab.Defer(func() { stop(); running.Wait() })

	for _, id := range world.Stores() {
		w := newWitness(world.Store(id))
		tap := onResponse(d.intercept, w.hear, s.blindFence)
		stores = append(stores, w)
		if s.guarded {
			client, err := scheduling.New(scheduling.Config{Endpoints: []string{instances[0].Address}, DialOptions: []grpc.DialOption{tap}})
			s.must(err)
			s.lab.Defer(client.Close)
			reporter := client.NewReporter(w, scheduling.ReporterConfig{Logger: slog.New(slog.DiscardHandler)})
			running.Go(func() { _ = reporter.Run(ctx) })
			continue
		}
		for _, in := range instances {
			conn, err := grpc.NewClient(in.Address, grpc.WithTransportCredentials(insecure.NewCredentials()), tap)
			s.must(err)
			s.lab.Defer(func() { _ = conn.Close() })
			running.Go(func() {
				_ = lab.Until(ctx, "the end", func() bool {
					_ = unguarded.Report(ctx, conn, w)
					return false
				})
			})
		}
	}
	return stores
}

// awaitToken waits until every store has heard a token above after, and returns it.
func (s *stage) awaitToken(stores []*witness, after int64) int64 {
	for _, w := range stores {
		s.until("a store hears the primary", func() bool { return w.testimony().newest > after })
	}
	return stores[0].testimony().newest
}
