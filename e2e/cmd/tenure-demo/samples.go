package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/unguarded"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/e2e/soak"
	"github.com/tenure/tenure/libs/telemetry"
	"github.com/tenure/tenure/services/host"
)

// sampleCommands are the programs that the demo, the races and the soak start.
func sampleCommands() []*cobra.Command {
	return []*cobra.Command{
		loadCommand(), simulateCommand(),
		soakProgram("soak-worker", "Write under a term and a claim", soak.RunWorker),
		soakProgram("soak-tso", "Run tso with a clock that jumps on SIGUSR1 and SIGUSR2", soak.RunTSO),
		soakKubeWorkerCommand(),
		unguardedCommand("tso", 3379), unguardedCommand("scheduling", 3479), unguardedJoinCommand(), unguardedOperatorCommand(),
		workloadCommand("workload", "Run a sample workload in a coordinated election", (*workload.Config).Coordinated),
		workloadCommand("unguarded-workload", "Run that workload in client-go's plain election", (*workload.Config).Plain),
		shardWorkerCommand("shard-worker", "Run a worker of a sample fleet", workload.RunShards),
		shardWorkerCommand("unguarded-shard-worker", "Run that worker on a hash ring", unguarded.RunRing),
		plannerCommand(),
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
		RunE: inScope(func(s *harness.Scope, endpoints []string) { demo.Load(s, endpoints, duration) }),
	}
	cmd.Flags().DurationVar(&duration, "duration", time.Minute, "how long to call for")
	return cmd
}

func unguardedCommand(program string, port int) *cobra.Command {
	service := unguarded.Service{Program: program}
	cmd := command("unguarded-"+program, "Run the "+program+" service that the races break", func(s *harness.Scope) {
		service.Logger = slog.Default()
		s.Must(service.Run(s.Ctx))
	})
	service.AddFlags(cmd.Flags(), port)
	cmd.Flags().BoolVar(&service.CreateIfAbsent, "create-if-absent", false, "register with a transaction, retried for one TTL")
	return cmd
}

func unguardedJoinCommand() *cobra.Command {
	var join unguarded.Join
	cmd := command("unguarded-join", "Run the etcd join that the races break", func(s *harness.Scope) { s.Must(join.Run(s.Ctx)) })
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

func shardWorkerCommand(use, short string, run func(context.Context, *clientv3.Client, host.Config) error) *cobra.Command {
	var cfg host.Config
	cmd := command(use, short, func(s *harness.Scope) { s.Must(run(s.Ctx, s.DialConfig(cfg.Etcd), cfg)) })
	cfg.AddFlags(cmd.Flags(), 0)
	return cmd
}

func plannerCommand() *cobra.Command {
	var planner workload.Planner
	cmd := apiserver.Command("planner", "Run the controller whose leader the races freeze", func(mgr manager.Manager, namespace string) error {
		planner.Namespace = namespace
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return planner.Run(ctx, mgr.GetConfig()) }))
	})
	planner.AddFlags(cmd.Flags())
	return cmd
}
