package apiserver

import (
	"context"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure/tenure/libs/telemetry"
)

// NewManager returns a manager for one namespace, with no metrics server. The contexts of its
// runnables carry the values of base, such as its span.
func NewManager(base context.Context, cfg *rest.Config, namespace string, workers int) (manager.Manager, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	return manager.New(cfg, manager.Options{
		Scheme: newScheme(), BaseContext: func() context.Context { return context.WithoutCancel(base) },
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: workers},
	})
}

// Command returns a command that runs a controller, with the --kubeconfig and --namespace flags
// that the shipped operator has.
func Command(use, short string, setup func(mgr manager.Manager, namespace string) error) *cobra.Command {
	var kubeconfig, namespace string
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		ctrllog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
		cfg, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		if err != nil {
			return err
		}
		cfg.Wrap(telemetry.Transport)
		mgr, err := NewManager(cmd.Context(), cfg, namespace, 1)
		if err == nil {
			err = setup(mgr, namespace)
		}
		if err != nil {
			return err
		}
		return mgr.Start(cmd.Context())
	}}
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "path of a kubeconfig (default: the pod's service account)")
	cmd.Flags().StringVar(&namespace, "namespace", "default", "the namespace to work in")
	return cmd
}
