package main

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/chaos"
	"github.com/tenure/tenure/e2e/joins"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/services/host"
)

func soakCommand() *cobra.Command {
	var (
		faults chaos.Config
		growth joins.Config
	)
	cmd := &cobra.Command{
		Use: "soak", Short: "Check the guarantees under random faults, and then grow clusters while killing joiners", Args: cobra.NoArgs,
		RunE: withPrograms(func(ctx context.Context, programs lab.Programs) (err error) {
			if d := faults.Duration; (d != 0 && d < 20*time.Second) || growth.Runs < 0 || growth.Parallel < 1 || (d == 0 && growth.Runs == 0) {
				return errors.New("--duration must be 0 or at least 20s, --runs must not be negative, not both may be 0, and --parallel must be positive")
			}
			if faults.Slack <= 0 {
				return errors.New("--slack must be positive")
			}
			if faults.Seed = growth.Seed; faults.Duration > 0 {
				err = chaos.Run(ctx, programs, faults, os.Stdout)
			}
			if err == nil && growth.Runs > 0 {
				err = joins.Run(ctx, programs, growth, os.Stdout)
			}
			return err
		}),
	}
	cmd.Flags().DurationVar(&faults.Duration, "duration", 5*time.Minute, "how long to apply faults for; 0 for none")
	cmd.Flags().DurationVar(&faults.Slack, "slack", 500*time.Millisecond, "how long a call may take beyond what the faults in force explain; raise it on a busy machine")
	cmd.Flags().IntVar(&growth.Runs, "runs", 30, "how many clusters to grow from 1 to 5 afterwards")
	cmd.Flags().IntVar(&growth.Parallel, "parallel", 2, "how many of those at once")
	cmd.Flags().Uint64Var(&growth.Seed, "seed", rand.Uint64N(1e9), "seed of the faults and of the first growth; each further one adds 1") //nolint:gosec // It is not a secret.
	return cmd
}

// soakActor is a command with a service's flags.
func soakActor(use, short string, run func(context.Context, host.Config) error) *cobra.Command {
	var cfg host.Config
	cmd := &cobra.Command{Use: use, Short: short, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return run(cmd.Context(), cfg)
	}}
	cfg.AddFlags(cmd.Flags(), 0)
	return cmd
}

func runWorker(ctx context.Context, cfg host.Config) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.HTTPAddr)
	if err != nil {
		return err
	}
	metrics := &http.Server{Handler: promhttp.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = metrics.Serve(listener) }()
	defer metrics.Close()
	slog.InfoContext(ctx, "serving", "http_addr", listener.Addr().String())

	client, err := cfg.Etcd.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return chaos.Work(ctx, client, cfg.Name, os.Stdout)
}
