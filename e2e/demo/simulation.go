package demo

import (
	"log/slog"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
)

// A Simulation describes simulated stores that report to a service that is already running.
type Simulation struct {
	World simulator.Config
	// Kill, unless zero, is a store that stops after KillAfter.
	Kill      uint64
	KillAfter time.Duration
}

// Run runs the stores until the scope's context ends.
func (c Simulation) Run(s *harness.Scope, endpoints []string) {
	s.Require(c.Kill <= uint64(c.World.Stores), "--kill %d: the stores are 1 to %d", c.Kill, c.World.Stores)
	// The primary may remember the regions of an earlier run, so these need a newer epoch.
	c.World.Epoch, c.World.CopyTicks, c.World.NoticeTicks = uint64(time.Now().UnixMilli()), 10, 20
	fleet := s.StartStores(s.SchedulingClient(scheduling.Config{Endpoints: endpoints}), c.World, slog.Default())
	slog.InfoContext(s.Ctx, "simulating", "stores", c.World.Stores, "regions", c.World.Regions)
	if c.Kill != 0 && harness.Sleep(s.Ctx, c.KillAfter) {
		fleet.Kill(c.Kill)
		slog.InfoContext(s.Ctx, "killed", "simulator", c.Kill)
	}
	<-s.Ctx.Done()
}
