// Command tenure-demo shows the platform and the races on an embedded etcd.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/lab"
)

func main() {
	var (
		level slog.Level
		out   demo.Output
	)
	root := &cobra.Command{
		Use:   "tenure-demo",
		Short: "Break the platform under load, then run the races with and without the guards",
		Args:  cobra.NoArgs,
		RunE:  withPrograms(func(ctx context.Context, programs lab.Programs) error { return demo.Run(ctx, programs, out) }),
		PersistentPreRun: func(*cobra.Command, []string) {
			slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
		},
	}
	root.PersistentFlags().TextVar(&level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	addReportFlag(root, &out)
	root.AddCommand(
		&cobra.Command{Use: "up", Short: "Run the platform until Ctrl-C", Args: cobra.NoArgs, RunE: withPrograms(demo.Up)},
		kindCommand(), raceCommand(), soakCommand(),
	)
	root.AddCommand(podCommands()...)
	for _, actor := range actorCommands() {
		root.AddCommand(traced(actor, &level))
	}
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
