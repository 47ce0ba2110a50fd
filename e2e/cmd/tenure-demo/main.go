// Command tenure-demo shows the platform and the races on an embedded etcd.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/e2e/chaos"
	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/unguarded"
	"github.com/tenure/tenure/e2e/workload"
	"github.com/tenure/tenure/libs/telemetry"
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
	for _, actor := range []*cobra.Command{
		loadCommand(), simulateCommand(),
		soakActor("soak-worker", "Write under a term and a claim", runWorker), soakActor("soak-tso", "Run tso with a clock that signals step", chaos.RunTSO),
		unguardedCommand("tso", 3379), unguardedCommand("scheduling", 3479), unguardedJoinCommand(), unguardedOperatorCommand(),
		workloadCommand("workload", "Run a sample workload in a coordinated election", (*workload.Config).Coordinated),
		workloadCommand("unguarded-workload", "Run that workload in client-go's plain election", (*workload.Config).Plain),
		kube.Command("unguarded-elector", "Run the election controller that the races break", unguarded.SetupElector),
	} {
		root.AddCommand(traced(actor, &level))
	}
	lab.Main(root)
}

// traced gives a command the telemetry of a shipped program.
func traced(cmd *cobra.Command, level *slog.Level) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tel, err := telemetry.Start(cmd.Context(), telemetry.Config{Service: cmd.Name(), Level: *level})
		if err != nil {
			return err
		}
		defer tel.Close()
		slog.SetDefault(tel.Logger)
		cmd.SetContext(telemetry.Inherit(cmd.Context()))
		return run(cmd, args)
	}
	return cmd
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
	help.WriteString("Run the named races, or all of them, with and without the guards.\n" +
		"They run on the cluster of \"make demo-kind\" while there is one, and else as local processes.\n")
	for _, r := range races.All() {
		fmt.Fprintf(&help, "\n  %-18s %s\n  %-18s unguarded: %s", r.Name, r.Story, "", r.Usual)
	}
	var (
		local bool
		out   demo.Output
	)
	cmd := &cobra.Command{
		Use: "race [NAME...]", Short: "Run races with and without the guards", Long: help.String(),
		RunE: func(cmd *cobra.Command, names []string) error {
			selected, err := races.Named(names...)
			if err != nil {
				return err
			}
			return withPrograms(func(ctx context.Context, programs lab.Programs) error {
				if cluster := demo.KindCluster(programs); cluster.Deployed() && !local {
					return demo.RacesOnKind(ctx, cluster, selected, out)
				}
				return demo.Races(ctx, programs, selected, out)
			})(cmd, nil)
		},
	}
	cmd.Flags().BoolVar(&local, "local", false, "run local processes even if there is a cluster")
	cmd.Flags().StringVar(&out.Picture, "picture", "", "also write the first race's drawing to this SVG `file`")
	addReportFlag(cmd, &out)
	return cmd
}

func addReportFlag(cmd *cobra.Command, out *demo.Output) {
	cmd.Flags().StringVar(&out.Report, "report", "", "write the HTML report to this `file` (default: a new temporary one)")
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

func simulateCommand() *cobra.Command {
	var cfg demo.Simulation
	cmd := &cobra.Command{
		Use: "simulate-stores ADDRESS...", Short: "Run simulated stores, which hold no data, against a running Scheduling service",
		Example: "  tenure-demo simulate-stores 127.0.0.1:3479 --kill 2 --kill-after 30s", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, endpoints []string) error { return cfg.Run(cmd.Context(), endpoints) },
	}
	cmd.Flags().IntVar(&cfg.World.Stores, "stores", 6, "how many stores")
	cmd.Flags().IntVar(&cfg.World.Zones, "zones", 3, "how many zones they are in")
	cmd.Flags().IntVar(&cfg.World.Regions, "regions", 120, "how many regions")
	cmd.Flags().IntVar(&cfg.World.Replicas, "replicas", 3, "how many replicas each begins with")
	cmd.Flags().Uint64Var(&cfg.Kill, "kill", 0, "id of a store to kill")
	cmd.Flags().DurationVar(&cfg.KillAfter, "kill-after", 10*time.Second, "when to kill it")
	return cmd
}

func unguardedCommand(program string, port int) *cobra.Command {
	service := unguarded.Service{Program: program}
	cmd := &cobra.Command{
		Use: "unguarded-" + program, Short: "Run the " + program + " service that the races break", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service.Logger = slog.Default()
			return service.Run(cmd.Context())
		},
	}
	service.AddFlags(cmd.Flags(), port)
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

func unguardedOperatorCommand() *cobra.Command {
	var operator unguarded.Operator
	cmd := kube.Command("unguarded-operator", "Run the operator that the races break", operator.Setup)
	cmd.Flags().BoolVar(&operator.CheckOwner, "check-owner", false, "look at a child's controller before each write")
	return cmd
}

func workloadCommand(use, short string, run func(*workload.Config, context.Context, *rest.Config) error) *cobra.Command {
	var cfg workload.Config
	cmd := kube.Command(use, short, func(mgr manager.Manager, namespace string) error {
		cfg.Namespace = namespace
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return run(&cfg, ctx, mgr.GetConfig()) }))
	})
	cfg.AddFlags(cmd.Flags())
	return cmd
}
