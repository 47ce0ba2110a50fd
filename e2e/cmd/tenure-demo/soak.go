package main

import (
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/soak"
	"github.com/tenure/tenure/services/host"
)

func soakCommand() *cobra.Command {
	var (
		faults soak.FaultsConfig
		joins  soak.JoinsConfig
	)
	cmd := command("soak", "Check the guarantees under random faults, and then grow clusters while killing joiners", func(s *harness.Scope) {
		s.Require(faults.Duration == 0 || faults.Duration >= 20*time.Second, "--duration must be 0 or at least 20s")
		s.Require(joins.Runs >= 0, "--runs must not be negative")
		s.Require(faults.Duration > 0 || joins.Runs > 0, "--duration and --runs cannot both be 0")
		s.Require(joins.Parallel > 0, "--parallel must be positive")
		s.Require(faults.Slack > 0, "--slack must be positive")
		if faults.Seed = joins.Seed; faults.Duration > 0 {
			s.Must(soak.Faults(s.Ctx, programs(s), faults, os.Stdout))
		}
		if joins.Runs > 0 {
			soak.Joins(s, programs(s), joins)
		}
	})
	cmd.Flags().DurationVar(&faults.Duration, "duration", 5*time.Minute, "how long to apply faults for; 0 for none")
	cmd.Flags().DurationVar(&faults.Slack, "slack", 500*time.Millisecond, "how long a call may take beyond what the active faults explain; raise it on a busy machine")
	cmd.Flags().IntVar(&joins.Runs, "runs", 30, "how many clusters to grow from 1 to 5 afterwards")
	cmd.Flags().IntVar(&joins.Parallel, "parallel", 2, "how many clusters to grow at once")
	cmd.Flags().Uint64Var(&joins.Seed, "seed", rand.Uint64N(1e9), "seed for the faults and the first cluster; each further cluster adds 1") //nolint:gosec // It is not a secret.
	return cmd
}

// soakProgram returns a hidden command that takes the same flags as a service.
func soakProgram(use, short string, run func(*harness.Scope, host.Config)) *cobra.Command {
	var cfg host.Config
	cmd := command(use, short, func(s *harness.Scope) { run(s, cfg) })
	cmd.Hidden = true
	cfg.AddFlags(cmd.Flags(), 0)
	return cmd
}
