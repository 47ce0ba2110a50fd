// Package program is the command line, logging and manager that a controller runs in.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure/tenure/libs/telemetry"
)

// A Spec describes a controller.
type Spec struct {
	// Name is the program's, and its Lease's.
	Name             string
	Summary, Example string
	AddToScheme      func(*runtime.Scheme) error
	Setup            func(context.Context, manager.Manager) error
}

type flags struct {
	kubeconfig, namespace string
	leaderElect           bool
	metrics, probes       string
	level                 slog.Level
}

// Main is the whole of a controller's main function. It exits with 0 after SIGTERM or
// SIGINT, 1 on a failure and 2 on a bad command line.
func Main(spec Spec) {
	var f flags
	status := 2
	info, _ := debug.ReadBuildInfo()
	cmd := &cobra.Command{
		Use: spec.Name, Short: spec.Summary, Example: spec.Example, Version: info.Main.Version,
		Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status = 1
			return run(cmd.Context(), spec, f, info.Main.Version)
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&f.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	fs.StringVar(&f.namespace, "namespace", "", "watch only this namespace")
	fs.BoolVar(&f.leaderElect, "leader-elect", false, "work only while holding a Lease in the pod's namespace, or the kubeconfig's")
	fs.StringVar(&f.metrics, "metrics-bind-address", "0", `address for /metrics, in plain HTTP; "0" for none`)
	fs.StringVar(&f.probes, "health-probe-bind-address", "0", `address for /healthz and /readyz; "0" for none`)
	fs.TextVar(&f.level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	if err := cmd.ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", spec.Name, err)
		os.Exit(status)
	}
}

func run(ctx context.Context, spec Spec, f flags, version string) error {
	host, _ := os.Hostname()
	tel, err := telemetry.Start(ctx, telemetry.Config{Service: spec.Name, Version: version, Instance: host, Level: f.level, Registry: metrics.Registry})
	if err != nil {
		return err
	}
	defer tel.Close()
	ctrllog.SetLogger(logr.FromSlogHandler(tel.Logger.Handler()))
	klog.SetSlogLogger(tel.Logger)

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	cfg, err := kubeconfig.ClientConfig()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	cfg.QPS = -1 // The server's priority and fairness does that job.
	home, _, err := kubeconfig.Namespace()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}

	options := manager.Options{
		Scheme: runtime.NewScheme(), Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics: metricsserver.Options{BindAddress: f.metrics}, HealthProbeBindAddress: f.probes,
		LeaderElection: f.leaderElect, LeaderElectionID: spec.Name, LeaderElectionNamespace: home, LeaderElectionReleaseOnCancel: true,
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
			return errors.New("the cache is not filled yet")
		}
		return nil
	}
	if err := errors.Join(mgr.AddHealthzCheck("running", healthz.Ping), mgr.AddReadyzCheck("cache", synced), spec.Setup(ctx, mgr)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
