// Command tenure-bench measures Tenure against its baselines.
package main

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/bench"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
)

func main() {
	var cfg bench.Config
	root := &cobra.Command{
		Use: "tenure-bench", Short: "Measure Tenure against its baselines, and fail on a missed target", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cfg.Programs == "" {
				if cfg.Programs, err = harness.OwnFolder(); err != nil {
					return err
				}
			}
			return bench.Run(cmd.Context(), cfg, os.Stdout)
		},
	}
	root.Flags().IntVar(&cfg.Rounds, "rounds", 21, "interleaved runs of each contender")
	root.Flags().DurationVar(&cfg.Duration, "duration", 300*time.Millisecond, "length of one timed run")
	root.Flags().StringVar(&cfg.PDURL, "pd-url", "", "URL of a PD-compatible server to measure as well")
	root.Flags().StringVar((*string)(&cfg.Programs), "programs", "", "folder of the programs to measure, such as an earlier release's (default: this program's)")
	root.Flags().StringSliceVar(&cfg.Only, "only", nil, "parts to run: "+strings.Join(bench.Parts(), ", "))
	root.AddCommand(&cobra.Command{
		Use: "null-server", Short: "Serve the do-nothing baseline", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return bench.ServeNull(cmd.Context()) },
	})
	root.AddCommand(&cobra.Command{
		Use: "shard-worker ENDPOINT...", Short: "Run the worker that is killed", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, endpoints []string) error {
			return harness.Run(cmd.Context(), func(s *harness.Scope) { bench.RunShardWorker(s, endpoints) })
		},
	})
	root.AddCommand(apiserver.Command("lws-operator", "Run the baseline operator, from sigs.k8s.io/lws", bench.SetupBaselineOperator))
	harness.Main(root)
}
