package fence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/internal/admission"
)

const (
	// renewalWait is longer than client-go's default time between renewals.
	renewalWait = 3 * time.Second
	// effectWait is how long a server may take to apply a policy, or to see a change of the Lease.
	// It reloads its policies once a second.
	effectWait   = 10 * time.Second
	pollInterval = 100 * time.Millisecond
	// anotherSender is no pod's name and no term's.
	anotherSender = "Another"
)

// A Report says what dry runs have shown of a fence.
type Report struct {
	Fence Fence `json:"fence"`
	// Holder is the holder that passed.
	Holder string `json:"holder"`
	// AnchorMissing means that the fence works, but that the cluster lacks the [Anchor].
	AnchorMissing bool `json:"anchor_missing"`
}

// prove shows that the server follows the Lease, and that the fence under prefix tells the holder from
// another.
func (c *Client) prove(ctx context.Context, f Fence, prefix string) (report Report, err error) {
	// A server that has stopped watching Leases looks right until the Lease changes. So wait for a
	// change that comes after the server has loaded the fence.
	err = poll(ctx, func() error {
		_, err := c.refuseAnother(ctx, f, prefix)
		return err
	})
	if err == nil {
		err = c.awaitChange(ctx, f)
	}
	if err != nil {
		return report, err
	}
	err = poll(ctx, func() (err error) {
		report, err = c.tellApart(ctx, f, prefix)
		return err
	})
	return report, err
}

// awaitEffect waits until the server has replaced the trial with the fence.
func (c *Client) awaitEffect(ctx context.Context, f Fence) (report Report, err error) {
	err = poll(ctx, func() error {
		refusals, err := c.dryRun(ctx, f, anotherSender)
		if err != nil {
			return err
		}
		if refusals[objectName(trialPrefix, f.Namespace, f.Lease)] != nil {
			return notYetError{errors.New("the API server still applies the deleted trial of the fence")}
		}
		report, err = c.tellApart(ctx, f, fencePrefix)
		return err
	})
	return report, err
}

// refuseAnother returns the fence's refusal of, or warning about, a sender that is not the holder.
func (c *Client) refuseAnother(ctx context.Context, f Fence, prefix string) (*Refusal, error) {
	refusals, err := c.dryRun(ctx, f, anotherSender)
	if err != nil {
		return nil, err
	}
	refusal := refusals[objectName(prefix, f.Namespace, f.Lease)]
	if refusal == nil || refusal.isWarning() != f.Warn {
		return nil, notYetError{errors.New("the API server admits another than the holder. Its ValidatingAdmissionPolicy plugin may be off, " +
			"the policy may have been changed, or it has stopped watching Leases and must be restarted")}
	}
	return refusal, nil
}

// tellApart tests both halves once, against the Lease as it is now.
func (c *Client) tellApart(ctx context.Context, f Fence, prefix string) (Report, error) {
	h, err := c.findHolder(ctx, f)
	if err != nil {
		return Report{}, notYetError{err} // The Lease may be changing hands.
	}
	seen, err := c.refuseAnother(ctx, f, prefix)
	if err != nil {
		return Report{}, err
	}
	if order, err := resourceversion.CompareResourceVersion(seen.version, h.version); err != nil || order < 0 {
		return Report{}, notYetError{fmt.Errorf("the API server does not follow the Lease: it has resourceVersion %s, held by %q, and not %s. "+
			"It stops watching Leases when the last binding with a Lease parameter is deleted; restart it", seen.version, seen.Holder, h.version)}
	}
	refusals, err := c.dryRun(ctx, f, h.sender)
	if err != nil {
		return Report{}, err
	}
	if refusals[objectName(prefix, f.Namespace, f.Lease)] != nil {
		return Report{}, notYetError{fmt.Errorf("the fence refuses the holder, %q; add it again, or remove it", h.identity)}
	}
	return Report{Fence: f, Holder: h.identity}, nil
}

// awaitChange returns once the Lease has been written.
func (c *Client) awaitChange(ctx context.Context, f Fence) error {
	leases, first := c.coordination.Leases(f.Namespace), ""
	err := wait.PollUntilContextTimeout(ctx, pollInterval, renewalWait, true, func(context.Context) (bool, error) {
		lease, err := leases.Get(ctx, f.Lease, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		first = cmp.Or(first, lease.ResourceVersion)
		return lease.ResourceVersion != first, nil
	})
	if wait.Interrupted(err) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"tenure.example.com/fence-checked":%q}}}`, time.Now().UTC().Format(time.RFC3339Nano))
		_, err = leases.Patch(ctx, f.Lease, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("to see whether the API server follows the Lease: %w", err)
	}
	return nil
}

// refusals has what each fence said of one request, by the name of its binding.
type refusals map[string]*Refusal

// HandleWarningHeaderWithContext implements [rest.WarningHandlerWithContext].
func (r refusals) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	if warning := parseRefusal(text); warning != nil {
		r[warning.binding] = warning
	}
}

// dryRun makes a write as the fence's account, from the given pod or term.
func (c *Client) dryRun(ctx context.Context, f Fence, sender string) (refusals, error) {
	key := podKey
	if f.By == ByTerm {
		key = admission.TermKey
	}
	found, server := refusals{}, rest.CopyConfig(c.server)
	server.Impersonate = rest.ImpersonationConfig{UserName: f.userName(), Extra: map[string][]string{key: {sender}}}
	server.WarningHandlerWithContext = found
	api, err := coordinationclient.NewForConfig(server)
	if err == nil {
		err = admission.DryRun(ctx, api.Leases(f.Namespace), f.Lease)
	}
	if refusal := RefusalIn(err); refusal != nil {
		found[refusal.binding] = refusal
	} else if err != nil {
		return nil, fmt.Errorf("a dry run as %s: %w", f.userName(), err)
	}
	return found, nil
}

// A notYetError is a finding that may pass once the server has caught up.
type notYetError struct{ error }

func (e notYetError) Unwrap() error { return e.error }

// poll calls try until it returns something other than a notYetError, for at most effectWait.
func poll(ctx context.Context, try func() error) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, effectWait, true, func(context.Context) (bool, error) {
		err = try()
		return !errors.As(err, new(notYetError)), nil
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w while waiting for the API server to apply the fence", context.Cause(ctx))
	}
	return err
}
