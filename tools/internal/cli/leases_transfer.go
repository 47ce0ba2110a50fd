package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/gentype"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/tools/internal/elections"
)

// A leaseTransfer moves a Lease by making some of its candidates rank last for a while. The election
// controller does the rest, so it does not move the Lease straight back.
type leaseTransfer struct {
	leases     coordinationclient.LeaseInterface
	candidates *gentype.ClientWithList[*v1alpha1.LeaseCandidate, *v1alpha1.LeaseCandidateList]
	lease, to  string
	keepAway   time.Duration
}

func (a *app) transferLease(kubeconfig clientcmd.ClientConfig) *cobra.Command {
	var t leaseTransfer
	cmd := &cobra.Command{
		Use: "transfer LEASE", Short: "Make a Lease's holder hand over, as before maintenance of its node",
		Example: "  tenure leases transfer invoicer\n  tenure leases transfer invoicer --to invoicer-2 --for 1h", Args: cobra.ExactArgs(1),
	}
	timeout := timeoutFlag(cmd, time.Minute, "the handover")
	cmd.Flags().StringVar(&t.to, "to", "", "the `candidate` that is to lead (default: the best of the others)")
	cmd.Flags().DurationVar(&t.keepAway, "for", 10*time.Minute, "how long the former holder ranks last; with --to, all the others do")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if t.lease = args[0]; t.keepAway < *timeout {
			return usage("--for (%v) must be at least --timeout (%v)", t.keepAway, *timeout)
		}
		server, namespace, err := loadKubeconfig(kubeconfig)
		if err != nil {
			return err
		}
		ourAPI, err := v1alpha1.NewClient(server)
		if err != nil {
			return err
		}
		t.candidates, t.leases = ourAPI.In(namespace), coordinationclient.NewForConfigOrDie(server).Leases(namespace)
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		from, to, err := t.run(ctx)
		if err != nil {
			return fmt.Errorf("transfer %s/%s: %w", namespace, t.lease, err)
		}
		return show(a.output, map[string]string{"from": from, "to": to}, grid{{"FROM", "TO"}, {from, to}})
	}
	return cmd
}

// run returns once another candidate has accepted the Lease. If none does, it restores the ranks.
func (t *leaseTransfer) run(ctx context.Context) (from, to string, err error) {
	lease, err := t.leases.Get(ctx, t.lease, metav1.GetOptions{})
	if err != nil {
		return "", "", err
	}
	list, err := t.candidates.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", "", err
	}
	from = v1alpha1.Holder(lease)
	all := slices.DeleteFunc(list.Items, func(c v1alpha1.LeaseCandidate) bool { return c.Spec.LeaseName != t.lease })
	stands := func(name string) bool {
		return slices.ContainsFunc(all, func(c v1alpha1.LeaseCandidate) bool { return c.Name == name })
	}
	switch {
	case from == "", lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > v1alpha1.Duration(lease)+elections.ExpiryAllowance:
		return "", "", errors.New(`it has no live holder; "tenure leases" says why`)
	case !stands(from):
		return "", "", fmt.Errorf("its holder %s is not one of Tenure's candidates, so it cannot be asked to hand over", from)
	case t.to != "" && !stands(t.to):
		return "", "", fmt.Errorf("%s is not one of its candidates", t.to)
	case t.to == "" && !slices.ContainsFunc(all, func(c v1alpha1.LeaseCandidate) bool { return c.Name != from && !elections.StandsAside(c.ObjectMeta) }):
		return "", "", fmt.Errorf("%s is its only candidate, or the others stand aside; --to can name one of those", from)
	}

	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			for _, c := range all {
				err = errors.Join(err, t.setAside(ctx, c.Name, c.Annotations[v1alpha1.StandAsideAnnotation]))
			}
		}
	}()
	// The holder comes last, so that it is asked to hand over only once the others have their ranks.
	i := slices.IndexFunc(all, func(c v1alpha1.LeaseCandidate) bool { return c.Name == from })
	all[i], all[len(all)-1] = all[len(all)-1], all[i]
	for _, c := range all {
		until := time.Now().Add(t.keepAway).UTC().Format(time.RFC3339)
		if c.Name == t.to {
			until = "" // This lifts an earlier transfer.
		} else if t.to == "" && c.Name != from {
			continue
		}
		if err := t.setAside(ctx, c.Name, until); err != nil {
			return from, "", err
		}
	}
	to, err = t.awaitSuccessor(ctx, from)
	return from, to, err
}

// setAside makes a candidate rank last until the given time, or lifts that if it is empty.
func (t *leaseTransfer) setAside(ctx context.Context, name, until string) error {
	value := "null"
	if until != "" {
		value = strconv.Quote(until)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, v1alpha1.StandAsideAnnotation, value)
	if _, err := t.candidates.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (t *leaseTransfer) awaitSuccessor(ctx context.Context, from string) (holder string, err error) {
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		lease, err := t.leases.Get(ctx, t.lease, metav1.GetOptions{})
		if err != nil {
			return false, nil //nolint:nilerr // The handover goes on, so ask again.
		}
		holder = v1alpha1.Holder(lease)
		_, offered := v1alpha1.Offer(lease)
		return !offered && holder != "" && (holder == t.to || (t.to == "" && holder != from)), nil
	})
	if err != nil {
		return "", fmt.Errorf("the holder is still %q (%w). The election controller may be down or too old, the holder's work slow to stop, "+
			"or the other candidates silent or backing off", holder, err)
	}
	return holder, nil
}
