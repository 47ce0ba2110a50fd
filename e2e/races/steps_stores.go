package races

import (
	"encoding/json"
	"log/slog"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/e2e/samples/unguarded"
	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func (r *run) setReplicas(in harness.Instance, n uint32) error {
	_, err := pb.NewSchedulingServiceClient(in.Conn).UpdateSettings(r.Ctx, &pb.UpdateSettingsRequest{Settings: &pb.Settings{Replicas: &n}})
	return err
}

// awaitSetReplicas repeats setReplicas until the instance serves.
func (r *run) awaitSetReplicas(in harness.Instance, n uint32) {
	r.Until(in.Name+" serves", func() bool { return r.setReplicas(in, n) == nil })
}

func (r *run) storedReplicas() uint32 {
	var settings struct{ Replicas uint32 }
	kvs := r.readKeys("settings")
	r.Require(len(kvs) == 1, "there are no stored settings")
	r.Must(json.Unmarshal(kvs[0].Value, &settings))
	return settings.Replicas
}

// A delayedCommand holds back the first command on its way to a store, and later delivers it in
// place of another command. This imitates a former primary whose clock stood still while it was
// frozen: it believes that its term is still valid, and sends the command to a store that
// reconnects to it.
type delayedCommand struct {
	held atomic.Pointer[pb.HeartbeatResponse]
	// The script sets released to let the held command go. delivered is set once the store has it.
	released, delivered atomic.Bool
}

func (d *delayedCommand) intercept(resp *pb.HeartbeatResponse) {
	if resp.GetCommand() == nil || d.delivered.Load() {
		return
	}
	first := d.held.CompareAndSwap(nil, &pb.HeartbeatResponse{Token: resp.GetToken(), Command: resp.GetCommand()})
	if first || !d.released.Load() {
		resp.Command = nil
		return
	}
	resp.Token, resp.Command = d.held.Load().GetToken(), d.held.Load().GetCommand()
	d.delivered.Store(true)
}

// startStores runs two stores, with the shipped client or the unguarded one. There is one region,
// and its only replica is on the first store.
func (r *run) startStores(d *delayedCommand, instances ...harness.Instance) (stores []*observedStore) {
	world, err := simulator.New(simulator.Config{Stores: 2, Zones: 1, Regions: 1, Replicas: 1})
	r.Must(err)
	for _, id := range world.Stores() {
		store := &observedStore{Store: world.Store(id), issuer: map[*pb.Command]int64{}}
		stores = append(stores, store)
		intercept := onResponse(func(resp *pb.HeartbeatResponse) {
			d.intercept(resp)
			store.recordToken(resp)
			if r.brokenFence {
				resp.Token = 1 // The client's fence sees no token change, and so refuses nothing.
			}
		})
		if r.guarded {
			client := r.SchedulingClient(scheduling.Config{Endpoints: []string{instances[0].Address}, DialOptions: []grpc.DialOption{intercept}})
			reporter := client.NewReporter(store, scheduling.ReporterConfig{Logger: slog.New(slog.DiscardHandler)})
			r.Go(func() { _ = reporter.Run(r.Ctx) })
			continue
		}
		for _, in := range instances {
			conn := r.Connect(in.Address, intercept)
			r.Go(func() {
				for harness.Sleep(r.Ctx, harness.Often) {
					_ = unguarded.Report(r.Ctx, conn, store) // A standby ends the stream, so try again.
				}
			})
		}
	}
	return stores
}

// awaitToken waits until every store has received a token greater than after, and returns it.
func (r *run) awaitToken(stores []*observedStore, after int64) int64 {
	for _, store := range stores {
		r.Until("a store hears from the primary", func() bool { return store.tokens().newest > after })
	}
	return stores[0].tokens().newest
}
