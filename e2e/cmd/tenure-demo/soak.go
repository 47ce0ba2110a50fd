package main

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/e2e/soak"
	"github.com/tenure/tenure/services/host"
)

func soakCommand() *cobra.Command {
	var (
		allLanes = []string{"etcd", "kubernetes", "joins"}
		lanes    []string
		previous string
		faults   soak.FaultsConfig
		joins    soak.JoinsConfig
	)
	cmd := command("soak", "Check the guarantees under random faults, on etcd and on Kubernetes, and grow clusters while killing joiners", func(s *harness.Scope) {
		for _, lane := range lanes {
			s.Require(slices.Contains(allLanes, lane), "--lanes: %q is not one of %v", lane, allLanes)
		}
		s.Require(len(lanes) > 0, "--lanes must not be empty")
		s.Require(faults.Duration >= 20*time.Second, "--duration must be at least 20s")
		s.Require(joins.Runs > 0, "--runs must be positive")
		s.Require(joins.Parallel > 0, "--parallel must be positive")
		s.Require(faults.Slack > 0, "--slack must be positive")
		s.Require(previous == "" || filepath.IsAbs(previous), "--previous must be an absolute path")
		faults.Seed = joins.Seed
		if slices.Contains(lanes, "etcd") {
			s.Must(soak.Faults(s.Ctx, programs(s), faults, os.Stdout))
		}
		if slices.Contains(lanes, "kubernetes") {
			s.Must(soak.Kubernetes(s.Ctx, programs(s), harness.Local(previous), faults, os.Stdout))
		}
		if slices.Contains(lanes, "joins") {
			soak.Joins(s, programs(s), joins)
		}
	})
	cmd.Flags().StringSliceVar(&lanes, "lanes", allLanes, "which soaks to run")
	cmd.Flags().DurationVar(&faults.Duration, "duration", 5*time.Minute, "how long to apply faults for, on etcd and again on Kubernetes")
	cmd.Flags().DurationVar(&faults.Slack, "slack", 500*time.Millisecond, "how much longer than the faults explain a call or a failover may take; raise it on a busy machine")
	cmd.Flags().StringVar(&previous, "previous", "", "`folder` with an earlier release's two controllers, for the upgrades on Kubernetes")
	cmd.Flags().IntVar(&joins.Runs, "runs", 30, "how many clusters to grow from 1 to 5")
	cmd.Flags().IntVar(&joins.Parallel, "parallel", 2, "how many clusters to grow at once")
	cmd.Flags().Uint64Var(&joins.Seed, "seed", rand.Uint64N(1e9), "seed for the faults and the first cluster; each further cluster adds 1") //nolint:gosec // It is not a secret.
	return cmd
}

func soakKubeWorkerCommand() *cobra.Command {
	cmd := workloadCommand("soak-kube-worker", "Write as the leader of a coordinated election", func(cfg *workload.Config, ctx context.Context, server *rest.Config) error {
		return soak.RunKubeWorker(ctx, server, cfg.Config)
	})
	cmd.Hidden = true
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
