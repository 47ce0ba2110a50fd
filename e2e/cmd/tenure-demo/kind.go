package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/races"
)

func kindCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "kind", Short: "Create or delete a kind cluster that runs the platform", Args: cobra.NoArgs}
	cmd.AddCommand(&cobra.Command{
		Use: "up", Short: `Create or reuse the cluster, and deploy what "make images" has built`, Args: cobra.NoArgs,
		RunE: withPrograms(demo.KindUp),
	}, &cobra.Command{
		Use: "down", Short: "Delete the cluster", Args: cobra.NoArgs,
		RunE: withPrograms(func(s *harness.Scope, programs harness.Local) { s.Must(demo.KindCluster(programs).Delete(s.Ctx)) }),
	})
	return cmd
}

// podCommands are the hidden commands that only pods run.
func podCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use: "direct RACE", Short: "Run a race from inside the cluster", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			selected, err := races.Named(names...)
			if err != nil {
				return err
			}
			return races.RunInPod(cmd.Context(), selected[0], os.Stderr)
		},
	}, {
		Use: "idle [LABEL]", Short: "Do nothing until stopped; the sample set's pods run this", Hidden: true, Args: cobra.MaximumNArgs(1),
		Run: func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}, {
		Use: "collect HOST:PORT", Short: "Receive OTLP, and print each span as a line of JSON", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return collect(cmd.Context(), args[0]) },
	}}
}

func collect(ctx context.Context, address string) error {
	collector, err := traces.Listen(ctx, address)
	if err != nil {
		return err
	}
	defer collector.Close()
	out := json.NewEncoder(os.Stdout)
	for printed := 0; harness.Sleep(ctx, harness.Often); {
		for _, span := range collector.Spans()[printed:] {
			if err := out.Encode(span); err != nil {
				return fmt.Errorf("print a span: %w", err)
			}
			printed++
		}
	}
	return nil
}
