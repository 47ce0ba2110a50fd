package kube

import (
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/telemetry"
)

// Command returns a command that runs another controller with the operator's flags.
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
