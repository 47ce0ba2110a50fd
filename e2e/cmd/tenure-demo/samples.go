package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/unguarded"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/e2e/soak"
	"github.com/tenure/tenure/libs/telemetry"
)

// sampleCommands are the programs that the demo, the races and the soak start.
func sampleCommands() []*cobra.Command {
	return []*cobra.Command{
		loadCommand(), simulateCommand(),
		soakProgram("soak-worker", "Write under a term and a claim", soak.RunWorker),
		soakProgram("soak-tso", "Run tso with a clock that jumps on SIGUSR1 and SIGUSR2", soak.RunTSO),
		unguardedCommand("tso", 3379), unguardedCommand("scheduling", 3479), unguardedJoinCommand(), unguardedOperatorCommand(),
		workloadCommand("workload", "Run a sample workload in a coordinated election", (*workload.Config).Coordinated),
		workloadCommand("unguarded-workload", "Run that workload in client-go's plain election", (*workload.Config).Plain),
		apiserver.Command("unguarded-elector", "Run the election controller that the races break", unguarded.SetupElector),
	}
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

func loadCommand() *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use: "load ADDRESS...", Short: "Call a running timestamp service and check its answers", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, endpoints []string) error {
			return harness.Run(cmd.Context(), func(s *harness.Scope) { demo.Load(s, endpoints, duration) })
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
		RunE: func(cmd *cobra.Command, endpoints []string) error {
			return harness.Run(cmd.Context(), func(s *harness.Scope) { cfg.Run(s, endpoints) })
		},
	}
	cmd.Flags().IntVar(&cfg.World.Stores, "stores", 6, "how many stores")
	cmd.Flags().IntVar(&cfg.World.Zones, "zones", 3, "how many zones the stores are in")
	cmd.Flags().IntVar(&cfg.World.Regions, "regions", 120, "how many regions")
	cmd.Flags().IntVar(&cfg.World.Replicas, "replicas", 3, "how many replicas each region starts with")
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
	cmd := apiserver.Command("unguarded-operator", "Run the operator that the races break", operator.Setup)
	cmd.Flags().BoolVar(&operator.CheckOwner, "check-owner", false, "check a child's controller reference before each write")
	return cmd
}

func workloadCommand(use, short string, run func(*workload.Config, context.Context, *rest.Config) error) *cobra.Command {
	var cfg workload.Config
	cmd := apiserver.Command(use, short, func(mgr manager.Manager, namespace string) error {
		cfg.Namespace = namespace
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return run(&cfg, ctx, mgr.GetConfig()) }))
	})
	cfg.AddFlags(cmd.Flags())
	return cmd
}
