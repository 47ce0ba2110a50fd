package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	nativeclient "k8s.io/client-go/kubernetes/typed/coordination/v1beta1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/tools/internal/elections"
)

func (a *app) leases() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "leases", Short: "Show coordinated elections on Kubernetes: holders, candidates, fences, and why each holder was chosen",
		Example: "  tenure leases\n  tenure leases -A -o json", Args: cobra.NoArgs,
	}
	timeout := timeoutFlag(cmd, 15*time.Second, "the command")
	kubeconfig := namespacedKubeconfigFlags(cmd.PersistentFlags())
	cmd.Flags().BoolVarP(&all, "all-namespaces", "A", false, "look in every namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, namespace, err := loadKubeconfig(kubeconfig)
		if err != nil {
			return err
		}
		if all {
			namespace = metav1.NamespaceAll
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		rows, err := readElections(ctx, server, namespace)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			a.log.InfoContext(ctx, "no Lease has candidates, a strategy or a fence", "namespace", cmp.Or(namespace, "all"))
		}
		return a.showElections(rows)
	}
	cmd.AddCommand(a.transferLease(kubeconfig))
	return cmd
}

func readElections(ctx context.Context, server *rest.Config, namespace string) ([]*elections.Election, error) {
	ourAPI, err := v1alpha1.NewClient(server)
	if err != nil {
		return nil, err
	}
	// These constructors cannot fail with a config that NewClient has accepted.
	leaseAPI, nativeAPI := coordinationclient.NewForConfigOrDie(server), nativeclient.NewForConfigOrDie(server)
	found := elections.Set{}

	// Either kind of LeaseCandidate may be missing from the cluster, so ignore NotFound. For the
	// native kind ignore Forbidden too: the API server authorizes a request before it looks for the API.
	if ours, err := ourAPI.In(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, c := range ours.Items {
			found.AddCandidate(c.ObjectMeta, c.Spec, false)
		}
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	if native, err := nativeAPI.LeaseCandidates(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, c := range native.Items {
			found.AddCandidate(c.ObjectMeta, v1alpha1.FromNative(c.Spec), true)
		}
	} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	fenceAPI, err := fence.NewClient(server)
	if err != nil {
		return nil, err
	}
	fences, fenceErr := fenceAPI.List(ctx)
	if fenceErr != nil && !apierrors.IsForbidden(fenceErr) {
		return nil, fenceErr
	}
	for _, f := range fences {
		if namespace == metav1.NamespaceAll || namespace == f.Namespace {
			found.AddFence(f)
		}
	}
	leases, err := leaseAPI.Leases(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range leases.Items {
		found.AddLease(&leases.Items[i])
	}
	return found.Sorted(fenceErr == nil), nil
}

func (a *app) showElections(rows []*elections.Election) error {
	leases := grid{{"NAMESPACE", "LEASE", "HOLDER", "PREFERRED", "STRATEGY", "FENCE", "WHY"}}
	candidates := grid{{"NAMESPACE", "LEASE", "CANDIDATE", "BINARY", "EMULATION", "PRIORITY", "STATE"}}
	for _, l := range rows {
		leases = append(leases, []string{l.Namespace, l.Name, l.Holder, l.Preferred, string(l.Strategy), l.Fence, l.Why()})
		for _, c := range l.Candidates {
			candidates = append(candidates, []string{l.Namespace, l.Name, c.Name, string(c.BinaryVersion), string(c.EmulationVersion), fmt.Sprint(c.Priority), l.StateOf(c)})
		}
	}
	return show(a.output, rows, leases, candidates)
}
