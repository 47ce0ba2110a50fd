// Package program sets up what every controller here needs: flags, logging and a manager.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	_ "sigs.k8s.io/controller-runtime/pkg/controller" // It registers Go's and the process's metrics.
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/managed"
	"github.com/tenure/tenure/libs/telemetry"
)

// A Spec describes a controller.
type Spec struct {
	// Name is the name of the program, and of its leader election Lease.
	Name             string
	Summary, Example string
	AddToScheme      func(*runtime.Scheme) error
	// Setup adds the controller to a manager. namespace is the one that it watches, or empty for all.
	Setup func(ctx context.Context, mgr manager.Manager, namespace string) error

	// AddFlags and Validate are for the controller's own flags, and may be nil.
	AddFlags func(*pflag.FlagSet)
	Validate func() error
	// Coordinated adds --coordinated-election, with which the election controller chooses the leader.
	Coordinated bool
}

type flags struct {
	kubeconfig, namespace string
	leaderElect           bool
	metrics, probes       string
	level                 slog.Level
	coordinated           bool
	candidate             candidate.Config
}

// Main is the whole of a controller's main function. It exits with 0 after SIGTERM or
// SIGINT, 1 on a failure and 2 on a bad command line.
func Main(spec Spec) {
	var f flags
	status := 2
	cmd := &cobra.Command{
		Use: spec.Name, Short: spec.Summary, Example: spec.Example, Version: telemetry.Version(),
		Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.checkElection(cmd.Flags()); err != nil {
				return err
			}
			if spec.Validate != nil {
				if err := spec.Validate(); err != nil {
					return err
				}
			}
			status = 1
			return run(cmd.Context(), spec, f)
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&f.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	fs.StringVar(&f.namespace, "namespace", "", "watch only this namespace")
	fs.BoolVar(&f.leaderElect, "leader-elect", false, "work only while holding a Lease in the pod's namespace, or the kubeconfig's")
	fs.StringVar(&f.metrics, "metrics-bind-address", "0", `address for /metrics, in plain HTTP; "0" for none`)
	fs.StringVar(&f.probes, "health-probe-bind-address", "0", `address for /healthz and /readyz; "0" for none`)
	fs.TextVar(&f.level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	if spec.Coordinated {
		f.addCoordinatedFlags(fs)
	}
	if spec.AddFlags != nil {
		spec.AddFlags(fs)
	}
	if err := cmd.ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", spec.Name, err)
		os.Exit(status)
	}
}

func run(ctx context.Context, spec Spec, f flags) error {
	host, _ := os.Hostname()
	tel, err := telemetry.Start(ctx, telemetry.Config{Service: spec.Name, Version: telemetry.Version(), Instance: host, Level: f.level, Registry: metrics.Registry})
	if err != nil {
		return err
	}
	defer tel.Close()
	ctrllog.SetLogger(logr.FromSlogHandler(tel.Logger.Handler()))
	klog.SetSlogLogger(tel.Logger)
	slog.SetDefault(tel.Logger)

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	cfg, err := kubeconfig.ClientConfig()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	cfg.QPS = -1 // Leave rate limiting to the server's API Priority and Fairness.
	cfg.Wrap(telemetry.Transport)
	ownNamespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}

	options := manager.Options{
		Scheme: runtime.NewScheme(), Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics: metricsserver.Options{BindAddress: f.metrics}, HealthProbeBindAddress: f.probes,
		LeaderElection: f.leaderElect, LeaderElectionID: spec.Name, LeaderElectionNamespace: ownNamespace, LeaderElectionReleaseOnCancel: true,
		BaseContext: func() context.Context { return telemetry.Inherit(context.Background()) },
	}
	if f.namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{f.namespace: {}}
	}
	if err := spec.AddToScheme(options.Scheme); err != nil {
		return err
	}
	mgr, err := manager.New(cfg, options)
	if err != nil {
		return err
	}
	synced := func(r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cache has not synced yet")
		}
		return nil
	}
	reachable, err := serverCheck(mgr)
	if err := errors.Join(err, mgr.AddHealthzCheck("running", healthz.Ping), mgr.AddReadyzCheck("cache", synced), mgr.AddReadyzCheck("api-server", reachable)); err != nil {
		return err
	}
	setup := func(ctx context.Context, mgr manager.Manager) error { return spec.Setup(ctx, mgr, f.namespace) }
	if f.coordinated {
		return managed.Start(ctx, mgr, options, f.candidate, setup)
	}
	if err := setup(ctx, mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
