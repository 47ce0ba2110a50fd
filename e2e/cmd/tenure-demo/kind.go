package main

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/demo/live"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/races"
)

func kindCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "kind", Short: "Create or delete a kind cluster that runs the platform", Args: cobra.NoArgs}
	cmd.AddCommand(
		command("up", `Create or reuse the cluster, and deploy what "make images" has built`,
			func(s *harness.Scope) { demo.KindUp(s, programs(s)) }),
		command("down", "Delete the cluster", func(s *harness.Scope) { s.Must(demo.KindCluster(programs(s)).Delete(s.Ctx)) }),
	)
	return cmd
}

// podCommands are the hidden commands that only pods run.
func podCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use: "direct RACE", Short: "Run a race from inside the cluster", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: inScope(func(s *harness.Scope, names []string) {
			selected, err := races.Named(names...)
			s.Must(err)
			s.Must(races.RunInPod(s.Ctx, selected[0], os.Stderr))
		}),
	}, {
		Use: "console [JAEGER-URL]", Short: "Serve the console and its controls from inside the cluster", Hidden: true, Args: cobra.MaximumNArgs(1),
		RunE: inScope(func(s *harness.Scope, args []string) { live.ServeInPod(s, strings.Join(args, "")) }),
	}, {
		Use: "idle [LABEL]", Short: "Do nothing until stopped; the sample set's pods run this", Hidden: true, Args: cobra.MaximumNArgs(1),
		Run: func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}, {
		Use: "collect HOST:PORT", Short: "Receive OTLP, and print each span as a line of JSON", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: inScope(collect),
	}}
}

func collect(s *harness.Scope, args []string) {
	collector, err := traces.Listen(s.Ctx, args[0])
	s.Must(err)
	defer collector.Close()
	for printed := 0; harness.Sleep(s.Ctx, harness.Often); {
		for _, span := range collector.Spans()[printed:] {
			s.Must(json.NewEncoder(os.Stdout).Encode(span))
			printed++
		}
	}
}
