package harness

import (
	"log/slog"

	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
	"github.com/tenure/tenure/libs/api/schedulingpb"
)

// Storage is the Scheduling service, a client of it, and simulated stores.
type Storage struct {
	*Service
	Client *scheduling.Client
	Fleet  *simulator.Fleet
}

// StartStorage starts n Scheduling instances and simulated stores, and waits until the primary
// has heard enough from the stores to move replicas.
func (b *Testbed) StartStorage(n int, settings *schedulingpb.Settings, world simulator.Config, flags ...string) *Storage {
	s := &Storage{Service: b.StartService("scheduling", n, flags...)}
	s.Client = b.SchedulingClient(scheduling.Config{Endpoints: s.Endpoints()})
	_, err := s.Client.UpdateSettings(b.Ctx, settings)
	b.Must(err)
	s.Fleet = b.StartStores(s.Client, world, slog.New(slog.DiscardHandler))
	s.AwaitMoves("the primary schedules", func([]*schedulingpb.Move) bool { return true })
	return s
}

// AwaitMoves waits until nothing holds the primary back from moving replicas, and cond is true of
// its current moves.
func (s *Storage) AwaitMoves(what string, cond func([]*schedulingpb.Move) bool) {
	s.bed.Until(what, func() bool {
		resp, err := s.Client.Moves(s.bed.Ctx)
		s.bed.Must(err)
		return resp.GetHeldBack() == "" && cond(resp.GetMoves())
	})
}

// SchedulingClient returns a client that is closed with the scope.
func (s *Scope) SchedulingClient(cfg scheduling.Config) *scheduling.Client {
	client, err := scheduling.New(cfg)
	s.Must(err)
	s.Defer(client.Close)
	return client
}

// StartStores runs simulated stores, which report through client, until the scope closes.
func (s *Scope) StartStores(client *scheduling.Client, cfg simulator.Config, log *slog.Logger) *simulator.Fleet {
	world, err := simulator.New(cfg)
	s.Must(err)
	fleet := simulator.Launch(s.Ctx, world, client, log)
	s.Defer(fleet.Close)
	return fleet
}
