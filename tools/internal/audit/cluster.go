package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// maxRequestTime limits each request but a watch, so that a silent API server is soon reported.
const maxRequestTime = 15 * time.Second

// A resource is where the API server keeps one version of a kind.
type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

// A cluster makes the audit's requests. Whatever is namespaced goes to its one namespace.
type cluster struct {
	namespace         string
	requests, watches dynamic.Interface
	access            authorizationclient.SelfSubjectAccessReviewInterface

	resources map[schema.GroupVersionKind]resource
	// watchable has the preferred version of each namespaced resource that a child could be.
	watchable []resource
	// undiscovered has the API groups that did not answer, such as an aggregated API that is down.
	undiscovered map[schema.GroupVersion]error
}

func connect(ctx context.Context, server *rest.Config, namespace string, timeout time.Duration) (*cluster, error) {
	server = rest.CopyConfig(server)
	server.QPS, server.WarningHandler, server.Timeout = -1, rest.NoWarnings{}, 0
	watches, err := dynamic.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	// These constructors cannot fail with a config that the first has accepted.
	server.Timeout = min(timeout, maxRequestTime)
	c := &cluster{
		namespace: namespace, requests: dynamic.NewForConfigOrDie(server), watches: watches,
		access: authorizationclient.NewForConfigOrDie(server).SelfSubjectAccessReviews(), resources: map[schema.GroupVersionKind]resource{},
	}
	groups, lists, err := discovery.NewDiscoveryClientForConfigOrDie(server).ServerGroupsAndResourcesWithContext(ctx)
	var partial bool
	if c.undiscovered, partial = discovery.GroupDiscoveryFailedErrorGroups(err); err != nil && !partial {
		return nil, fmt.Errorf("ask the API server for its kinds: %w", err)
	}
	for _, group := range groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			if i := slices.IndexFunc(lists, func(l *metav1.APIResourceList) bool { return l.GroupVersion == version.GroupVersion }); i >= 0 {
				c.addResources(schema.GroupVersion{Group: group.Name, Version: version.Version}, lists[i].APIResources)
			}
		}
	}
	return c, nil
}

func (c *cluster) addResources(version schema.GroupVersion, served []metav1.APIResource) {
	for _, api := range served {
		if strings.Contains(api.Name, "/") { // a subresource
			continue
		}
		r := resource{version.WithResource(api.Name), api.Namespaced}
		c.resources[version.WithKind(api.Kind)] = r
		if r.namespaced && (discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "create", "delete"}}).Match(version.String(), &api) &&
			!slices.ContainsFunc(c.watchable, r.same) {
			c.watchable = append(c.watchable, r)
		}
	}
}

// same reports whether two resources differ at most in their version.
func (r resource) same(other resource) bool { return r.GroupResource() == other.GroupResource() }

func (c *cluster) resourceOf(o *object) resource { return c.resources[o.GroupVersionKind()] }

// checkKind returns an error unless an object from the manifest can be created in a namespace.
func (c *cluster) checkKind(o *object) error {
	kind := o.GroupVersionKind()
	switch r, known := c.resources[kind]; {
	case !known && c.undiscovered[kind.GroupVersion()] != nil:
		return fmt.Errorf("%s: the API %s is not available: %w", describe(o), kind.GroupVersion(), c.undiscovered[kind.GroupVersion()])
	case !known:
		return InputError{fmt.Errorf("%s: the cluster has no kind %s in %s: check the spelling, and that its CRD is installed", describe(o), kind.Kind, kind.GroupVersion())}
	case !r.namespaced:
		return InputError{fmt.Errorf("%s is cluster-scoped, and the audit creates nothing outside its namespace", describe(o))}
	case !slices.ContainsFunc(c.watchable, r.same):
		return InputError{fmt.Errorf("%s is not a kind that can be created, watched and deleted", describe(o))}
	default:
		return nil
	}
}

// checkAccess returns an error that lists each verb that the user lacks for the objects' kinds.
func (c *cluster) checkAccess(ctx context.Context, objects []*object, verbs ...string) error {
	var (
		checked []resource
		lacking []string
	)
	for _, o := range objects {
		r := c.resourceOf(o)
		if slices.ContainsFunc(checked, r.same) {
			continue
		}
		checked = append(checked, r)
		var denied []string
		for _, verb := range verbs {
			request := &authorizationv1.ResourceAttributes{Verb: verb, Group: r.Group, Resource: r.Resource}
			if r.namespaced {
				request.Namespace = c.namespace
			}
			review, err := c.access.Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: request},
			}, metav1.CreateOptions{})
			if err != nil {
				return fmt.Errorf("check the audit's permissions: %w", err)
			} else if !review.Status.Allowed {
				denied = append(denied, verb)
			}
		}
		if len(denied) > 0 {
			lacking = append(lacking, strings.Join(denied, ", ")+" "+r.GroupResource().String())
		}
	}
	if len(lacking) > 0 {
		return errors.New("the audit needs permission to " + strings.Join(lacking, "; "))
	}
	return nil
}

func (c *cluster) client(r resource) dynamic.ResourceInterface {
	if !r.namespaced {
		return c.requests.Resource(r.GroupVersionResource)
	}
	return c.requests.Resource(r.GroupVersionResource).Namespace(c.namespace)
}

// create refuses unknown fields, as kubectl does.
func (c *cluster) create(ctx context.Context, o *object) (*object, error) {
	created, err := c.client(c.resourceOf(o)).Create(ctx, o, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", describe(o), err)
	}
	return created, nil
}

// holder returns the object that has o's name now, or nil.
func (c *cluster) holder(ctx context.Context, o *object) (*object, error) {
	now, err := c.client(c.resourceOf(o)).Get(ctx, o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", describe(o), err)
	}
	return now, nil
}

// current returns the object that has o's UID, or nil if it is gone.
func (c *cluster) current(ctx context.Context, o *object) (*object, error) {
	now, err := c.holder(ctx, o)
	if now == nil || now.GetUID() != o.GetUID() {
		return nil, err
	}
	return now, nil
}

// delete deletes the object that has o's UID, unless it is gone. A pod gets one second to stop.
func (c *cluster) delete(ctx context.Context, o *object) error {
	options := metav1.NewPreconditionDeleteOptions(string(o.GetUID()))
	options.PropagationPolicy, options.GracePeriodSeconds = new(metav1.DeletePropagationBackground), new(int64(1))
	err := c.client(c.resourceOf(o)).Delete(ctx, o.GetName(), *options)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s: %w", describe(o), err)
	}
	return nil
}

// removeFinalizers patches the object that has o's UID, unless it is gone.
func (c *cluster) removeFinalizers(ctx context.Context, o *object) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, o.GetUID())
	if _, err := c.client(c.resourceOf(o)).Patch(ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		if now, readErr := c.current(ctx, o); now != nil || readErr != nil {
			return fmt.Errorf("remove the finalizers of %s: %w", describe(o), cmp.Or(readErr, err))
		}
	}
	return nil
}

// refused reports whether the API server has rejected the content of a write.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}
