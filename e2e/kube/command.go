package kube

import (
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	candidatev1 "github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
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
		scheme := runtime.NewScheme()
		if err := errors.Join(clientgoscheme.AddToScheme(scheme), disaggregated.AddToScheme(scheme), candidatev1.AddToScheme(scheme)); err != nil {
			return err
		}
		mgr, err := NewManager(cfg, scheme, namespace, 1)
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
