package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/traces"
)

func kindCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "kind", Short: "Keep the platform on a kind cluster", Args: cobra.NoArgs}
	cmd.AddCommand(&cobra.Command{
		Use: "up", Short: `Create or reuse the cluster, and deploy what "make images" has built`, Args: cobra.NoArgs,
		RunE: withPrograms(func(ctx context.Context, programs lab.Programs) error {
			return demo.KindUp(ctx, demo.KindCluster(programs))
		}),
	}, &cobra.Command{
		Use: "down", Short: "Delete the cluster", Args: cobra.NoArgs,
		RunE: withPrograms(func(ctx context.Context, programs lab.Programs) error { return demo.KindCluster(programs).Delete(ctx) }),
	})
	return cmd
}

// podCommands are of use only in a pod.
func podCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use: "direct RACE", Short: "Run a race from a director's pod", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			selected, err := races.Named(names...)
			if err != nil {
				return err
			}
			return kind.Direct(cmd.Context(), selected[0], os.Stderr)
		},
	}, {
		Use: "idle [LABEL]", Short: "Do nothing until stopped, as a sample's pod", Hidden: true, Args: cobra.MaximumNArgs(1),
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
	for printed, out := 0, json.NewEncoder(os.Stdout); lab.Until(ctx, "a span comes", func() bool { return len(collector.Spans()) > printed }) == nil; printed++ {
		if err := out.Encode(collector.Spans()[printed]); err != nil {
			return fmt.Errorf("print a span: %w", err)
		}
	}
	return nil
}
