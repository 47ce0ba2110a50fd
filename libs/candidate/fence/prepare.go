package fence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Plan returns the fence that Add would try, with its defaults and its Separator filled in. It
// checks what it can by reading: the server's version, the Lease, the account and the holder.
func (c *Client) Plan(ctx context.Context, f Fence) (_ Fence, err error) {
	ctx, finish := startSpan(ctx, "plan", f.Namespace, f.Lease)
	defer finish(&err)
	f, _, err = c.plan(ctx, f)
	return f, err
}

func (c *Client) plan(ctx context.Context, f Fence) (_ Fence, h holder, err error) {
	if err := f.complete(); err != nil {
		return f, h, err
	}
	_, err = c.admission.ValidatingAdmissionPolicies().List(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsNotFound(err) {
		return f, h, errors.New("this cluster has no ValidatingAdmissionPolicy, which needs Kubernetes 1.30 or later")
	} else if err != nil && !apierrors.IsForbidden(err) { // Add names all missing permissions at once.
		return f, h, err
	}
	namespace, account := f.account()
	if _, err := c.core.ServiceAccounts(namespace).Get(ctx, account, metav1.GetOptions{}); err != nil {
		return f, h, err
	}
	if h, err = c.findHolder(ctx, f); err != nil {
		return f, h, err
	}
	if h.separator != "" {
		f.Separator = h.separator
	}
	return f, h, cmp.Or(c.checkExceptions(f), c.checkOnlyFence(ctx, f))
}

// prepare finds out, before anything is written, whether Add can succeed.
func (c *Client) prepare(ctx context.Context, f Fence) (Fence, error) {
	f, h, err := c.plan(ctx, f)
	if err == nil {
		err = c.checkPermissions(ctx, f)
	}
	if err == nil {
		_, err = c.dryRun(ctx, f, h.sender)
	}
	return f, err
}

// checkOnlyFence refuses a second fence for one account. Whenever different replicas held the two
// Leases, each would be refused by the other's fence.
func (c *Client) checkOnlyFence(ctx context.Context, f Fence) error {
	fences, err := c.List(ctx)
	for _, other := range fences {
		if other.userName() == f.userName() && (other.Namespace != f.Namespace || other.Lease != f.Lease) {
			return fmt.Errorf("the account is already fenced by the Lease %s/%s; give each election an account of its own", other.Namespace, other.Lease)
		}
	}
	if apierrors.IsForbidden(err) { // Add names all missing permissions at once.
		return nil
	}
	return err
}

// checkPermissions fails unless the user can both make a fence and take it away again.
func (c *Client) checkPermissions(ctx context.Context, f Fence) error {
	needed := []authorizationv1.ResourceAttributes{
		// The server lets only those who can read every Lease make a policy with a Lease parameter.
		{Verb: "get", Group: "coordination.k8s.io", Resource: "leases"},
		{Verb: "patch", Group: "coordination.k8s.io", Resource: "leases", Namespace: f.Namespace, Name: f.Lease},
	}
	for _, resource := range []string{"validatingadmissionpolicies", "validatingadmissionpolicybindings"} {
		for _, verb := range []string{"get", "list", "create", "patch", "delete"} {
			needed = append(needed, authorizationv1.ResourceAttributes{Verb: verb, Group: admissionv1.GroupName, Resource: resource})
		}
	}
	var missing []string
	for _, attributes := range needed {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
		review, err := c.authorization.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			missing = append(missing, attributes.Verb+" "+attributes.Resource)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("you lack these permissions, which a ClusterRole must give: %s", strings.Join(missing, ", "))
	}
	return nil
}

// checkExceptions refuses a misspelt resource, which would leave standbys unable to write it.
func (c *Client) checkExceptions(f Fence) error {
	if len(f.Except) == 0 {
		return nil
	}
	_, lists, err := c.discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	for _, text := range f.Except {
		resource, subresource := parseResource(text)
		name := strings.TrimSuffix(resource.Resource+"/"+subresource, "/")
		if !slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return schema.FromAPIVersionAndKind(list.GroupVersion, "").Group == resource.Group &&
				slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == name })
		}) {
			return fmt.Errorf("the cluster has no resource %q; give the plural and the group, as in deployments.apps", text)
		}
	}
	return nil
}
