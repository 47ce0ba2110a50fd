package cli

import (
	"cmp"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/libs/telemetry"
)

// kubeconfigFlags defines --kubeconfig and --context. The result reflects them once they are parsed.
func kubeconfigFlags(fs *pflag.FlagSet, overrides *clientcmd.ConfigOverrides) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	fs.StringVar(&rules.ExplicitPath, "kubeconfig", "", "path of a kubeconfig (default: as for kubectl)")
	fs.StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context to use")
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// namespacedKubeconfigFlags also defines --namespace.
func namespacedKubeconfigFlags(fs *pflag.FlagSet) clientcmd.ClientConfig {
	var overrides clientcmd.ConfigOverrides
	fs.StringVarP(&overrides.Context.Namespace, "namespace", "n", "", "namespace (default: the context's)")
	return kubeconfigFlags(fs, &overrides)
}

// loadKubeconfig returns the cluster and the namespace to work in.
func loadKubeconfig(kubeconfig clientcmd.ClientConfig) (*rest.Config, string, error) {
	server, err := kubeconfig.ClientConfig()
	namespace, _, namespaceErr := kubeconfig.Namespace()
	if err := cmp.Or(err, namespaceErr); err != nil {
		return nil, "", usage("--kubeconfig: %w", err)
	}
	server.Wrap(telemetry.Transport)
	return server, namespace, nil
}
