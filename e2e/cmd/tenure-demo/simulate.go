package main

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
)

func simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "simulate-stores ADDRESS...", Short: "Run simulated stores, which hold no data, against a running Scheduling service",
		Example: "  tenure-demo simulate-stores 127.0.0.1:3479 --kill 2 --kill-after 30s", Args: cobra.MinimumNArgs(1),
	}
	// The primary may remember the regions of an earlier run, so these need a newer epoch.
	world := simulator.Config{Epoch: uint64(time.Now().UnixMilli()), CopyTicks: 10, NoticeTicks: 20}
	cmd.Flags().IntVar(&world.Stores, "stores", 6, "how many stores")
	cmd.Flags().IntVar(&world.Zones, "zones", 3, "how many zones the stores are in")
	cmd.Flags().IntVar(&world.Regions, "regions", 120, "how many regions")
	cmd.Flags().IntVar(&world.Replicas, "replicas", 3, "how many replicas each region starts with")
	kill := cmd.Flags().Uint64("kill", 0, "id of a store to kill")
	killAfter := cmd.Flags().Duration("kill-after", 10*time.Second, "when to kill it")
	cmd.RunE = inScope(func(s *harness.Scope, endpoints []string) {
		s.Require(*kill <= uint64(world.Stores), "--kill %d: the stores are 1 to %d", *kill, world.Stores)
		fleet := s.StartStores(s.SchedulingClient(scheduling.Config{Endpoints: endpoints}), world, slog.Default())
		slog.InfoContext(s.Ctx, "simulating", "stores", world.Stores, "regions", world.Regions)
		if *kill != 0 && harness.Sleep(s.Ctx, *killAfter) {
			fleet.Kill(*kill)
			slog.InfoContext(s.Ctx, "killed", "simulator", *kill)
		}
		<-s.Ctx.Done()
	})
	return cmd
}
