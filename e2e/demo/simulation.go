package demo

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
)

// A Simulation is simulated stores for a service that runs elsewhere.
type Simulation struct {
	World simulator.Config
	// Kill, unless zero, is a store that stops after KillAfter.
	Kill      uint64
	KillAfter time.Duration
}

// Run runs the stores until ctx ends.
func (s Simulation) Run(ctx context.Context, endpoints []string) error {
	// The primary may remember an earlier run, so this one must be newer.
	s.World.Epoch, s.World.CopyTicks, s.World.NoticeTicks = uint64(time.Now().UnixMilli()), 10, 20
	world, err := simulator.New(s.World)
	if err != nil {
		return err
	}
	if s.Kill > uint64(s.World.Stores) {
		return fmt.Errorf("--kill %d: the stores are 1 to %d", s.Kill, s.World.Stores)
	}
	client, err := scheduling.New(scheduling.Config{Endpoints: endpoints})
	if err != nil {
		return err
	}
	defer client.Close()
	fleet := simulator.Launch(ctx, world, client, slog.Default())
	defer fleet.Close()
	slog.InfoContext(ctx, "simulating", "stores", s.World.Stores, "regions", s.World.Regions)

	if s.Kill != 0 {
		select {
		case <-time.After(s.KillAfter):
			fleet.Kill(s.Kill)
			slog.InfoContext(ctx, "killed", "simulator", s.Kill)
		case <-ctx.Done():
		}
	}
	<-ctx.Done()
	return nil
}
