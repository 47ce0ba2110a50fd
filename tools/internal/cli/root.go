// Package cli is the tenure command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	etcdversion "go.etcd.io/etcd/api/v3/version"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/telemetry"
	"github.com/tenure/tenure/tools/internal/job"
)

// app holds what every command shares.
type app struct {
	etcd      etcdflags.Config
	connectTo addressMap
	output    format
	level     slog.Level

	// interrupted ends when the process is told to stop, by a signal or by interrupt.
	interrupted context.Context
	interrupt   context.CancelCauseFunc

	telemetry *telemetry.Telemetry // nil until the command line has been accepted
	log       *slog.Logger
	span      trace.Span // covers the command; nil for a long-running one
}

// rpcPreamble matches the prefix that gRPC puts on an error message. It is not printed, because the
// exit status already reflects the code.
var rpcPreamble = regexp.MustCompile(`rpc error: code = \w+ desc = `)

// Main runs the command line, and returns the exit status.
func Main() int {
	job.SuperviseIfAsked()
	return execute(context.Background(), os.Args[1:])
}

// An interruption is the cause with which a signal ends the command's context.
type interruption struct{ os.Signal }

func (i interruption) Error() string { return i.String() + " signal received" }
func (interruption) Unwrap() error   { return context.Canceled }

func (a *app) interruptOn(signals ...os.Signal) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, signals...)
	go func() { a.interrupt(interruption{<-caught}) }()
}

// hangUpSignal returns SIGHUP, unless the program was started with that ignored, as by nohup.
func hangUpSignal() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return nil
	}
	return []os.Signal{syscall.SIGHUP}
}

func execute(ctx context.Context, args []string) int {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	a := &app{output: table, interrupted: ctx, interrupt: interrupt}
	a.interruptOn(os.Interrupt, syscall.SIGTERM)
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if a.span != nil {
		a.span.SetAttributes(attribute.Int("status", exitStatus(ctx, err)))
		if err != nil {
			a.span.SetStatus(codes.Error, err.Error())
		}
		a.span.End()
	}
	if a.telemetry != nil {
		a.telemetry.Close()
	} else if err != nil {
		err = usageError{err}
	}
	if err != nil && !errors.As(err, new(commandExit)) {
		for line := range strings.SplitSeq(rpcPreamble.ReplaceAllString(err.Error(), ""), "\n") {
			fmt.Fprintln(os.Stderr, "tenure:", line)
		}
	}
	return exitStatus(ctx, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenure",
		Short: "Join etcd members safely, and inspect and manage Tenure's services",
		Long: "Join etcd members safely, and inspect and manage Tenure's services.\n\n" +
			"Results go to standard output, and progress to standard error.\n\n" + exitStatuses,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.prepare(cmd) },
	}
	fs := root.PersistentFlags()
	a.etcd.AddFlags(fs)
	a.connectTo.addFlag(fs)
	fs.VarP(&a.output, "output", "o", "table or json")
	fs.VarP(&a.output, "write-out", "w", "the same as --output")
	fs.TextVar(&a.level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	for _, name := range []string{"output", "write-out"} {
		_ = root.RegisterFlagCompletionFunc(name, cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp))
	}
	root.AddCommand(a.node(), a.join(), a.leave(), a.members(), a.status(), a.transfer(), a.leases(), a.fence(), a.audit(), a.check(), a.version())
	root.AddCommand(a.run(), a.reshard(), a.holders(), a.history(), a.revoke(), a.backup(), a.restore())
	root.AddCommand(a.sampleCommands()...)
	return root
}

// prepare checks the common flags, and starts telemetry.
func (a *app) prepare(cmd *cobra.Command) (err error) {
	// Check flag groups here. cobra would check them only after this hook, and by then an error no
	// longer counts as a bad command line (exit status 2).
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	if hangUp := hangUpSignal(); len(hangUp) > 0 && cmd.Name() != "run" { // "run" passes it on.
		a.interruptOn(hangUp...)
	}
	cmd.Flags().Visit(etcdflags.TrimList) // etcd and etcdctl allow spaces in every list of addresses.
	if err := errors.Join(etcdflags.ApplyEnv(cmd.Flags()), a.etcd.Validate(), a.connectTo.complete(cmd.Flags())); err != nil {
		return err
	}
	if a.telemetry, err = telemetry.Start(cmd.Context(), telemetry.Config{Service: "tenure", Version: telemetry.Version(), Level: a.level}); err != nil {
		return err
	}
	a.log, a.etcd.DialOptions = a.telemetry.Logger, a.connectTo.dialOptions()
	ctx := telemetry.Inherit(cmd.Context())
	// A span is exported only when it ends. So a long-running command gets none: its child spans
	// would have no parent in the trace until the command exits.
	if longRunning := cmd.Name() == "node" || cmd.ArgsLenAtDash() >= 0; !longRunning {
		ctx, a.span = otel.Tracer("github.com/tenure/tenure/tools/cmd/tenure").Start(ctx, cmd.CommandPath())
	}
	cmd.SetContext(ctx)
	return nil
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the versions of tenure and of its embedded etcd", Example: "  tenure version -o json", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := map[string]string{"tenure": telemetry.Version(), "etcd": etcdversion.Version, "go": runtime.Version()}
			return show(a.output, v, grid{{"TENURE", "ETCD", "GO"}, {v["tenure"], v["etcd"], v["go"]}})
		},
	}
}

// timeoutFlag defines --timeout.
func timeoutFlag(cmd *cobra.Command, value time.Duration, what string) *time.Duration {
	return cmd.Flags().Duration("timeout", value, "time limit for "+what)
}

// withEtcd sets cmd to call run with an etcd client, and gives it a --timeout flag.
func (a *app) withEtcd(cmd *cobra.Command, run func(context.Context, *clientv3.Client, []string) error) *cobra.Command {
	timeout := timeoutFlag(cmd, 15*time.Second, "the command")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		client, err := a.etcd.Dial(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(ctx, client, args)
	}
	return cmd
}
