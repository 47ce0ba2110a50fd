package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/races"
)

func raceCommand() *cobra.Command {
	var help strings.Builder
	help.WriteString("Run the named races, or all of them, with and without the guards.\n" +
		"They run on the cluster of \"make demo-kind\" if it exists, and otherwise as local processes.\n")
	for _, r := range races.All() {
		fmt.Fprintf(&help, "\n  %-18s %s\n  %-18s unguarded: %s", r.Name, r.Story, "", r.UnguardedCode)
	}
	var (
		local bool
		out   string
	)
	cmd := &cobra.Command{
		Use: "race [NAME...]", Short: "Run races with and without the guards", Long: help.String(),
		RunE: inScope(func(s *harness.Scope, names []string) {
			selected, err := races.Named(names...)
			s.Must(err)
			if cluster := demo.KindCluster(programs(s)); cluster.Deployed() && !local {
				demo.RacesOnKind(s, cluster, selected, out)
			} else {
				demo.Races(s, programs(s), selected, out)
			}
		}),
	}
	cmd.Flags().BoolVar(&local, "local", false, "run local processes even if there is a cluster")
	addReportFlag(cmd, &out)
	return cmd
}

func addReportFlag(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "report", "", "write the HTML report to this `file` (default: a new temporary one)")
}
