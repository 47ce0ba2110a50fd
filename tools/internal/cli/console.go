package cli

import (
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/tools/console"
)

func (a *app) console() *cobra.Command {
	var (
		cfg                 console.Config
		address, only       string
		kubeconfigOverrides clientcmd.ConfigOverrides
	)
	cmd := &cobra.Command{
		Use: "console [PREFIX]", Short: "Serve a live, read-only page of who holds what",
		Long: `Serve a live, read-only page of who holds each name, on etcd and on Kubernetes.

It follows the keys under PREFIX, or all of etcd, and the cluster that kubectl would use.
It shows whichever of the two it finds. The page has no login, so anyone who can reach
--listen-addr can see the holders' names and data.`,
		Example: "  tenure console\n  tenure console /billing/ --only etcd\n  tenure console --trace-url 'http://localhost:16686/trace/{id}'",
		Args:    cobra.MaximumNArgs(1),
	}
	fs := cmd.Flags()
	fs.StringVar(&address, "listen-addr", "127.0.0.1:7380", "address to serve the page on; port 0 picks a free one")
	fs.StringSliceVar(&cfg.Hosts, "allow-host", nil, "host `names` by which the page may be reached, besides localhost and IP addresses")
	fs.StringVar(&cfg.TraceURL, "trace-url", "", "`URL` of a trace's page, with {id} in place of the trace's id")
	fs.StringVar(&only, "only", "", "etcd or kubernetes, to leave the other alone")
	fs.StringVarP(&cfg.Namespace, "namespace", "n", "", "show only this namespace (default: all)")
	kubeconfig := kubeconfigFlags(fs, &kubeconfigOverrides)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		host, _, err := net.SplitHostPort(address)
		switch {
		case err != nil:
			return usage("--listen-addr: %q must be host:port", address)
		case only != "" && only != "etcd" && only != "kubernetes":
			return usage("--only must be etcd or kubernetes")
		}
		cfg.Hosts, cfg.Logger = append(cfg.Hosts, host), a.log
		if only != "kubernetes" {
			if _, err := (transport.TLSInfo{TrustedCAFile: a.etcd.CACert, CertFile: a.etcd.Cert, KeyFile: a.etcd.Key}).ClientConfig(); err != nil {
				return usage("--cacert, --cert, --key: %w", err)
			}
			a.etcd.ReloadCACert = true
			cfg.Etcd, cfg.Prefix, cfg.DialPeer = &a.etcd, strings.Join(args, ""), a.connectTo.dial
			cfg.EtcdIsOptional = only == "" && !fs.Changed("endpoints")
		}
		if only != "etcd" {
			cfg.KubernetesIsOptional = only == "" && !fs.Changed("kubeconfig") && !fs.Changed("context") && cfg.Namespace == ""
			if cfg.Kubernetes, err = kubeconfig.ClientConfig(); err != nil && (!cfg.KubernetesIsOptional || !clientcmd.IsEmptyConfig(err)) {
				return usage("--kubeconfig: %w", err)
			}
		}
		page, err := console.New(cfg)
		if err != nil {
			return usageError{err}
		}
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", address)
		if err != nil {
			return fmt.Errorf("--listen-addr: %w", err)
		}
		if bound, ok := listener.Addr().(*net.TCPAddr); ok && !bound.IP.IsLoopback() {
			a.log.WarnContext(cmd.Context(), "the page has no login, and other machines can reach it")
		}
		fmt.Printf("http://%s/\n", listener.Addr())
		return page.Serve(cmd.Context(), listener)
	}
	return cmd
}
