package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.uber.org/zap/zapcore"

	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/tools/internal/backup"
	"github.com/tenure/tenure/tools/internal/member"
)

func (a *app) node() *cobra.Command {
	var (
		settings      member.Settings
		join, metrics []string
		etcd          = member.Embedded{Settings: &settings}
	)
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Run an embedded etcd member: create a cluster, join one, or restart",
		Long: `Run an embedded etcd member until it is stopped.

If --data-dir has data, the member restarts from it, and updates its peer URLs in
the member list if they have changed. Otherwise, without --join, it creates a new
cluster. With --join, it waits for a cluster at those client URLs and joins it.

You can give every node the same --join list, naming all of them. The first node in
the list creates the cluster, but only after each of the others has answered that it
has no data. So if the first node loses its data, it never creates a second cluster.`,
		Example: `  tenure node --name a
  tenure node --name b --join http://127.0.0.1:2379 \
    --listen-client-urls http://127.0.0.1:22379 --listen-peer-urls http://127.0.0.1:22380

  # Each pod of a StatefulSet
  tenure node --name $POD --data-dir /data \
    --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://$POD.etcd:2379 \
    --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls http://$POD.etcd:2380 \
    --join http://etcd-0.etcd:2379,http://etcd-1.etcd:2379,http://etcd-2.etcd:2379`,
		// node never uses --endpoints, so refuse it on the command line. ETCDCTL_ENDPOINTS in the
		// environment is not refused: Args runs before that variable is copied into the flag.
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("endpoints") {
				return errors.New("node takes the cluster's URLs as --join, not --endpoints")
			}
			return cobra.NoArgs(cmd, args)
		},
	}
	settings.AddFlags(cmd.Flags())
	cmd.Flags().StringSliceVar(&join, "join", nil, "client URLs of the cluster to join")
	cmd.Flags().DurationVar(&etcd.Retention, "auto-compaction-retention", 10*time.Minute, "how much history to keep")
	cmd.Flags().Int64Var(&etcd.QuotaBytes, "quota-backend-bytes", 0, "size of the database at which etcd refuses writes; 0 means etcd's default of 2 GiB, and a negative size no limit")
	cmd.Flags().StringSliceVar(&metrics, "listen-metrics-urls", nil, "URLs that also serve /metrics, /livez and /readyz, for probes that have no certificate")
	cmd.Flags().TextVar(&etcd.LogLevel, "etcd-log-level", zapcore.ErrorLevel, "lowest `level` that the embedded etcd logs: debug, info, warn or error")
	timeout := timeoutFlag(cmd, 5*time.Minute, "waiting for the cluster and joining it, or for changing the peer URLs")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := settings.Complete(); err != nil {
			return usageError{err}
		}
		if len(metrics) > 0 {
			urls, err := types.NewURLs(metrics)
			if err != nil {
				return usage("--listen-metrics-urls: %w", err)
			}
			etcd.Metrics = urls
		}
		cfg := settings.Join()
		cfg.Cluster, cfg.Version, cfg.Logger, etcd.Logger = a.etcd, version.Version, a.log, a.log
		cfg.Cluster.Endpoints = settings.Others(join)
		switch {
		case cmd.Flags().Changed("join") && len(cfg.Cluster.Endpoints) == 0:
			return usage("--join names no other node; to create a one-member cluster, leave --join out")
		case slices.ContainsFunc(join, func(url string) bool {
			return !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://")
		}):
			return usage("--join takes URLs that start with http:// or https://")
		case len(join) > 0 && cfg.Cluster.Validate() != nil:
			return usage("the URLs in --join must be valid as --endpoints: %w", cfg.Cluster.Validate())
		case etcd.Retention < time.Second:
			return usage("--auto-compaction-retention must be at least 1s")
		}
		defer etcd.Stop()
		if err := startNode(cmd.Context(), cfg, &etcd, join, *timeout); err != nil {
			return err
		}
		return member.Supervise(cmd.Context(), cfg, &etcd, *timeout)
	}
	return cmd
}

func startNode(ctx context.Context, cfg membership.Config, etcd *member.Embedded, join []string, timeout time.Duration) error {
	if err := backup.CheckFinished(cfg.DataDir); err != nil {
		return err
	}
	deadline := time.Now().Add(timeout)
	discoverCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	hasData, err := membership.HasData(cfg.DataDir)
	create := !hasData && len(join) == 0
	if err == nil && !hasData && !create {
		create, err = etcd.Settings.Discover(discoverCtx, cfg, join)
	}
	switch {
	case err != nil:
		return err
	case create:
		cfg.Logger.InfoContext(ctx, "creating a new cluster")
		return etcd.Create(ctx)
	default:
		return member.Join(ctx, deadline, cfg, etcd)
	}
}
