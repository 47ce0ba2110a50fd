package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/libs/candidate/fence"
)

func (a *app) fence() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fence", Short: "Make the Kubernetes API server refuse a former leader's writes",
		Long: "Make the Kubernetes API server refuse a former leader's writes.\n\n" +
			"A fence is an admission policy that admits the writes of a controller's service account\n" +
			"only from the holder of its Lease. It needs Kubernetes 1.30 or later.",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	kubeconfig := namespacedKubeconfigFlags(cmd.PersistentFlags())
	check := withFences(kubeconfig, &cobra.Command{
		Use: "check LEASE", Short: "Prove by dry runs that a fence admits the holder and refuses another",
		Example: "  tenure fence check ownership-operator -n tenure",
	}, func(ctx context.Context, c *fence.Client, namespace, lease string) error {
		report, err := c.Check(ctx, namespace, lease)
		if err != nil {
			return err
		}
		if report.AnchorMissing {
			a.log.WarnContext(ctx, `the binding tenure-fence-anchor is missing, so deleting this fence by hand could break later ones; "tenure fence add" creates it`)
		}
		return a.showFence(report)
	})
	remove := withFences(kubeconfig, &cobra.Command{
		Use: "remove LEASE", Short: "Remove a Lease's fence", Example: "  tenure fence remove ownership-operator -n tenure",
	}, func(ctx context.Context, c *fence.Client, namespace, lease string) error {
		err := c.Remove(ctx, namespace, lease)
		if err == nil {
			a.log.InfoContext(ctx, "fence removed; tenure-fence-anchor stays, because later fences need it", "lease", namespace+"/"+lease)
		}
		return err
	})
	cmd.AddCommand(a.addFence(kubeconfig), check, remove)
	return cmd
}

// withFences sets cmd to call run for the Lease in its argument, and gives it a --timeout flag.
func withFences(kubeconfig clientcmd.ClientConfig, cmd *cobra.Command, run func(ctx context.Context, c *fence.Client, namespace, lease string) error) *cobra.Command {
	timeout := timeoutFlag(cmd, time.Minute, "the command")
	cmd.Args, cmd.RunE = cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		server, namespace, err := loadKubeconfig(kubeconfig)
		if err != nil {
			return err
		}
		c, err := fence.NewClient(server)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		return run(ctx, c, namespace, args[0])
	}
	return cmd
}

func (a *app) addFence(kubeconfig clientcmd.ClientConfig) *cobra.Command {
	var (
		want   fence.Fence
		dryRun string
	)
	cmd := withFences(kubeconfig, &cobra.Command{
		Use: "add LEASE --service-account NAME", Short: "Add or change a Lease's fence, after showing that its holder passes",
		Example: "  tenure fence add my-operator-lock -n shop --service-account my-operator --warn\n" +
			"  tenure fence add my-operator-lock -n shop --service-account my-operator --dry-run >fence.yaml",
	}, func(ctx context.Context, c *fence.Client, _, _ string) error {
		if dryRun != "" {
			planned, err := c.Plan(ctx, want)
			if err != nil {
				return fmt.Errorf("%w\n--dry-run=client prints the manifests without asking the cluster", err)
			}
			return a.showManifests(planned)
		}
		report, err := c.Add(ctx, want)
		if err != nil {
			return err
		}
		return a.showFence(report)
	})
	onCluster := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if want.Namespace, _, err = kubeconfig.Namespace(); err != nil {
			return usage("--kubeconfig or --namespace: %w", err)
		}
		want.Lease = args[0]
		switch _, err := want.Objects(); {
		case want.ServiceAccount == "":
			return usage("--service-account is required: name the account that the controller's pods use")
		case err != nil:
			return usageError{err}
		case dryRun == "client":
			return a.showManifests(want)
		case dryRun != "" && dryRun != "server":
			return usage("--dry-run must be server or client")
		default:
			return onCluster(cmd, args)
		}
	}
	fs := cmd.Flags()
	fs.StringVar(&want.ServiceAccount, "service-account", "", "the controller's account, as `NAME` or NAMESPACE/NAME")
	fs.StringVar((*string)(&want.By), "by", string(fence.ByPod), "what identifies the holder: pod, or term for libs/candidate")
	fs.BoolVar(&want.Warn, "warn", false, "admit every write, and only report those that the fence would refuse")
	fs.StringSliceVar(&want.Except, "except", nil, "`resources` that standbys may write too, such as secrets,deployments.apps/scale")
	fs.StringVar(&dryRun, "dry-run", "", "print the manifests and change nothing; =client does not read the cluster either")
	fs.Lookup("dry-run").NoOptDefVal = "server"
	return cmd
}

func (a *app) showFence(report fence.Report) error {
	f, another := report.Fence, "refused"
	if f.Warn {
		another = "warned"
	}
	return show(a.output, report, grid{
		{"NAMESPACE", "LEASE", "ACCOUNT", "BY", "EXCEPT", "ADMITTED HOLDER", "OTHER REPLICAS"},
		{f.Namespace, f.Lease, f.ServiceAccount, string(f.By), strings.Join(f.Except, ","), report.Holder, another},
	})
}

func (a *app) showManifests(f fence.Fence) error {
	objects, err := f.Objects()
	if err != nil {
		return err
	}
	anchor := fence.Anchor()
	list := metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for _, object := range []runtime.Object{anchor.Policy, anchor.Binding, objects.Policy, objects.Binding} {
		list.Items = append(list.Items, runtime.RawExtension{Object: object})
	}
	if a.output == asJSON {
		return show(a.output, list)
	}
	fmt.Println("# A cluster needs tenure-fence-anchor once, for all its fences. A finalizer keeps it from being deleted.")
	for _, item := range list.Items {
		text, err := yaml.Marshal(item.Object)
		if err != nil {
			return err
		}
		fmt.Printf("---\n%s", text)
	}
	return nil
}
