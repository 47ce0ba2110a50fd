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
		out   string
	)
	root := command("tenure-demo", "Break the platform under load, then run the races with and without the guards",
		func(s *harness.Scope) { demo.Run(s, programs(s), out) })
	root.PersistentPreRun = func(*cobra.Command, []string) {
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
	}
	root.PersistentFlags().TextVar(&level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	addReportFlag(root, &out)
	root.AddCommand(kindCommand(), raceCommand(), soakCommand(),
		upCommand())
	root.AddCommand(podCommands()...)
	for _, sample := range sampleCommands() {
		root.AddCommand(traced(sample, &level))
	}
	harness.Main(root)
}

func upCommand() *cobra.Command {
	var address string
	cmd := command("up", "Run the platform and its console until Ctrl-C", func(s *harness.Scope) { demo.Up(s, programs(s), address) })
	cmd.Flags().StringVar(&address, "listen-addr", "127.0.0.1:0", "address to serve the console on; port 0 picks a free one")
	return cmd
}

// inScope returns a RunE that runs steps in a scope.
func inScope(steps func(s *harness.Scope, args []string)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return harness.Run(cmd.Context(), func(s *harness.Scope) { steps(s, args) })
	}
}

// command returns a command that takes no arguments, and runs steps in a scope.
func command(use, short string, steps func(*harness.Scope)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: inScope(func(s *harness.Scope, _ []string) { steps(s) })}
}

// programs returns this program's folder, which has the other programs too.
func programs(s *harness.Scope) harness.Local {
	folder, err := harness.OwnFolder()
	s.Must(err)
	return folder
}
