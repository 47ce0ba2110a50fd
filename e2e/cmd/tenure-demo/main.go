// Command tenure-demo runs the demo, the races and the soak, and the sample programs that they start.
package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness"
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
		RunE:  withPrograms(func(s *harness.Scope, programs harness.Local) { demo.Run(s, programs, out) }),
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
	for _, sample := range sampleCommands() {
		root.AddCommand(traced(sample, &level))
	}
	harness.Main(root)
}

// withPrograms runs a command's steps in a scope, with the programs in this program's folder.
func withPrograms(steps func(*harness.Scope, harness.Local)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		return harness.Run(cmd.Context(), func(s *harness.Scope) {
			programs, err := harness.OwnFolder()
			s.Must(err)
			steps(s, programs)
		})
	}
}
