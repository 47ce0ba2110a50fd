package fence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/internal/admission"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// abandonedAfter is how long a Lease must have been expired to count as unused. It allows for wrong clocks.
const abandonedAfter = 10 * time.Minute

var errNoHolder = errors.New("the Lease has no holder, so nothing can show that the leader would pass; start the controller first")

// A holder describes the process that holds a Lease.
type holder struct {
	identity string
	// sender is how its requests name it to the fence: by its pod, or by its term.
	sender string
	// separator is what follows the pod's name in identity.
	separator string
	// version is the resourceVersion of the Lease.
	version string
}

// findHolder fails unless the holder's requests come from the fence's account, and name it in the way
// that the fence compares.
func (c *Client) findHolder(ctx context.Context, f Fence) (holder, error) {
	lease, err := c.coordination.Leases(f.Namespace).Get(ctx, f.Lease, metav1.GetOptions{})
	if err != nil {
		return holder{}, err
	}
	h := holder{identity: v1alpha1.Holder(lease), version: lease.ResourceVersion}
	if h.identity == "" {
		return h, errNoHolder
	}
	if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) > v1alpha1.Duration(lease)+abandonedAfter {
		return h, fmt.Errorf("the Lease was last renewed at %s. If the controller now uses another Lease or none, a fence on this one refuses all its pods",
			renewed.Format(time.RFC3339))
	}
	if err := c.checkCandidates(ctx, f, h.identity); err != nil {
		return h, err
	}
	if f.By == ByTerm {
		h.sender = admission.TermOf(lease)
		return h, nil
	}
	pod, err := c.findPod(ctx, f, h.identity)
	if err != nil {
		return h, err
	}
	h.sender, h.separator = pod.Name, separatorAfter(pod.Name, h.identity)
	return h, nil
}

// separatorAfter returns the character that follows the pod's name in identity, or "" if none does.
func separatorAfter(pod, identity string) string {
	rest := []rune(strings.TrimPrefix(identity, pod))
	return string(rest[:min(len(rest), 1)])
}

// findPod returns the pod with the longest name that identity begins with.
func (c *Client) findPod(ctx context.Context, f Fence, identity string) (*corev1.Pod, error) {
	namespace, account := f.account()
	pods, err := c.core.Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	fitting := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		if name, _, ok := strings.Cut(identity, "_"); ok { // No pod has that character in its name.
			return pod.Name != name
		}
		return !strings.HasPrefix(identity, pod.Name) || !separatorPattern.MatchString(separatorAfter(pod.Name, identity))
	})
	if len(fitting) == 0 {
		return nil, fmt.Errorf("the holder %q does not begin with the name of a pod in the namespace %s. Its pod may have just been deleted. "+
			"Or it has another host name, as on the host's network: then the controller must put its pod's name in its identity", identity, namespace)
	}
	pod := slices.MaxFunc(fitting, func(a, b corev1.Pod) int { return len(a.Name) - len(b.Name) })
	if uses := cmp.Or(pod.Spec.ServiceAccountName, "default"); uses != account {
		return nil, fmt.Errorf("the holder's pod %s uses the service account %s, not %s", pod.Name, uses, account)
	}
	if !ptr.Deref(pod.Spec.AutomountServiceAccountToken, true) && !slices.ContainsFunc(pod.Spec.Volumes, hasBoundToken) {
		return nil, fmt.Errorf("the holder's pod %s mounts no token that is bound to it, so its requests do not name it", pod.Name)
	}
	return &pod, nil
}

func hasBoundToken(volume corev1.Volume) bool {
	return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.ServiceAccountToken != nil })
}

// checkCandidates fails if the fence would refuse the holder, or a candidate that may follow it. By
// term, all of them must name their term. By pod none may, because that hides the pod's name.
func (c *Client) checkCandidates(ctx context.Context, f Fence, identity string) error {
	candidates, err := c.candidates.In(f.Namespace).List(ctx, metav1.ListOptions{})
	if ignoreNotFound(err) != nil {
		return err
	}
	found := false
	for _, candidate := range candidates.Items {
		switch account := candidate.Annotations[admission.AccountAnnotation]; {
		case candidate.Spec.LeaseName != f.Lease:
		case f.By == ByPod && account == f.userName():
			return fmt.Errorf("the candidate %s names its term instead of its pod, so a fence by pod would refuse it; fence it by term", candidate.Name)
		case f.By == ByPod:
		case account == "":
			return fmt.Errorf("the candidate %s does not name its term, so the fence would refuse it; "+
				"set candidate.Config.Fenced in it, or delete its LeaseCandidate if it no longer runs", candidate.Name)
		case account != f.userName():
			return fmt.Errorf("the candidate %s runs as %s, not as %s", candidate.Name, account, f.userName())
		case candidate.Name == identity:
			found = true
		}
	}
	if f.By == ByTerm && !found {
		return fmt.Errorf("the holder %q has no LeaseCandidate, and only libs/candidate can name its term; fence it by pod", identity)
	}
	return nil
}
