package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/telemetry"
)

// Main is all that a service's main function needs to call. It exits with 0 after SIGTERM or
// SIGINT, 1 on a failure and 2 on bad settings. A second signal kills the process at once.
func Main(spec Spec) {
	var (
		cfg     Config
		level   slog.Level
		started bool
	)
	cfg.Version = telemetry.Version()
	cmd := &cobra.Command{
		Use: spec.Name, Short: spec.Summary, Example: spec.Example, Version: cfg.Version,
		Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(etcdflags.ApplyEnv(cmd.Flags()), cfg.validate()); err != nil {
				return err
			}
			tel, err := telemetry.Start(cmd.Context(), telemetry.Config{
				Service: spec.Name, Version: cfg.Version, Instance: cmp.Or(cfg.Name, cfg.AdvertiseAddr, cfg.ListenAddr), Level: level,
			})
			if err != nil {
				return err
			}
			defer tel.Close()
			cfg.Logger, cfg.Metrics, started = tel.Logger, tel.Metrics, true
			return Run(telemetry.Inherit(cmd.Context()), spec, cfg)
		},
	}
	cmd.Flags().SortFlags = false
	cfg.AddFlags(cmd.Flags(), spec.DefaultPort)
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)
	err := cmd.ExecuteContext(ctx)
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintf(os.Stderr, "%s: %s\n", spec.Name, line)
	}
	if started {
		os.Exit(1)
	}
	os.Exit(2)
}
