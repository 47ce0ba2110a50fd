// Command tenure-demo shows the platform and the races on an embedded etcd.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/soak"
	"github.com/tenure/tenure/e2e/unguarded"
)

func main() {
	var level slog.Level
	root := &cobra.Command{
		Use:   "tenure-demo",
		Short: "Break the platform under load, then run the races with and without the guards",
		Args:  cobra.NoArgs,
		RunE:  withPrograms(demo.Run),
		PersistentPreRun: func(*cobra.Command, []string) {
			slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
		},
	}
	root.PersistentFlags().TextVar(&level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	root.AddCommand(
		&cobra.Command{Use: "up", Short: "Run the platform until Ctrl-C", Args: cobra.NoArgs, RunE: withPrograms(demo.Up)},
		raceCommand(), loadCommand(), soakCommand(), unguardedCommand(), unguardedJoinCommand(),
	)
	lab.Main(root)
}

func withPrograms(run func(context.Context, lab.Programs) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		programs, err := lab.Beside()
		if err != nil {
			return err
		}
		return run(cmd.Context(), programs)
	}
}

func raceCommand() *cobra.Command {
	var help strings.Builder
	help.WriteString("Run the named races, or all of them, with and without the guards.\n")
	for _, r := range races.All() {
		fmt.Fprintf(&help, "\n  %-18s %s\n  %-18s unguarded: %s", r.Name, r.Story, "", r.Usual)
	}
	return &cobra.Command{
		Use: "race [NAME...]", Short: "Run races with and without the guards", Long: help.String(),
		RunE: func(cmd *cobra.Command, names []string) error {
			selected, err := races.Named(names...)
			if err != nil {
				return err
			}
			return withPrograms(func(ctx context.Context, programs lab.Programs) error {
				return demo.Races(ctx, programs, selected)
			})(cmd, nil)
		},
	}
}

func loadCommand() *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use: "load ADDRESS...", Short: "Call a running timestamp service and check its answers", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, endpoints []string) error {
			return demo.Load(cmd.Context(), endpoints, duration)
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", time.Minute, "how long to call for")
	return cmd
}

func unguardedCommand() *cobra.Command {
	var service unguarded.TSO
	cmd := &cobra.Command{
		Use: "unguarded-tso", Short: "Run the timestamp service that the races break", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service.Logger = slog.Default()
			return service.Run(cmd.Context())
		},
	}
	service.AddFlags(cmd.Flags(), 3379)
	cmd.Flags().BoolVar(&service.CreateIfAbsent, "create-if-absent", false, "register with a transaction, retried for one TTL")
	return cmd
}

func unguardedJoinCommand() *cobra.Command {
	var join unguarded.Join
	cmd := &cobra.Command{
		Use: "unguarded-join", Short: "Run the etcd join that the races break", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return join.Run(cmd.Context()) },
	}
	join.AddFlags(cmd.Flags())
	return cmd
}

func soakCommand() *cobra.Command {
	var cfg soak.Config
	cmd := &cobra.Command{
		Use: "soak", Short: "Grow clusters from 1 to 5 under writes, killing joiners at random steps", Args: cobra.NoArgs,
		RunE: withPrograms(func(ctx context.Context, programs lab.Programs) error { return soak.Run(ctx, programs, cfg, os.Stdout) }),
	}
	cmd.Flags().IntVar(&cfg.Runs, "runs", 30, "how many clusters to grow")
	cmd.Flags().IntVar(&cfg.Parallel, "parallel", 2, "how many at once")
	cmd.Flags().Uint64Var(&cfg.Seed, "seed", rand.Uint64N(1e9), "seed of the first run; each further run adds one") //nolint:gosec // It is not a secret.
	return cmd
}
