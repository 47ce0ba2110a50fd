package fence

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// ErrNotFenced means that the Lease has no fence.
var ErrNotFenced = errors.New("it has no fence")

// undoTimeout limits the clean-up after a failed or cancelled Add.
const undoTimeout = 15 * time.Second

// A Client adds, checks and removes fences. The guide docs/guides/fencing.md has the
// ClusterRole that its user needs.
type Client struct {
	server        *rest.Config
	admission     admissionclient.AdmissionregistrationV1Interface
	authorization authorizationclient.AuthorizationV1Interface
	coordination  coordinationclient.CoordinationV1Interface
	core          coreclient.CoreV1Interface
	discovery     discovery.DiscoveryInterface
	candidates    *v1alpha1.Client
}

// NewClient makes no request.
func NewClient(server *rest.Config) (*Client, error) {
	server = rest.CopyConfig(server)
	server.RateLimiter, server.QPS = nil, -1
	candidates, err := v1alpha1.NewClient(server)
	if err != nil {
		return nil, fmt.Errorf("fence: %w", err)
	}
	// These cannot fail with a config that NewClient has accepted. A whole clientset would link every API.
	lookup := rest.CopyConfig(server)
	lookup.Timeout = effectWait // Discovery takes no context.
	return &Client{
		server: server, candidates: candidates, discovery: discovery.NewDiscoveryClientForConfigOrDie(lookup),
		admission: admissionclient.NewForConfigOrDie(server), authorization: authorizationclient.NewForConfigOrDie(server),
		coordination: coordinationclient.NewForConfigOrDie(server), core: coreclient.NewForConfigOrDie(server),
	}, nil
}

// Add installs a fence, or changes the one that the Lease has, and returns once the API server has
// been seen to apply it. The Lease must have a holder. It takes a few seconds.
//
// It first binds a copy of the fence that only warns, and tests that as Check does. So the holder is
// never refused, and an existing fence stays in force meanwhile. If Add fails, only the [Anchor] remains
// of what it made.
func (c *Client) Add(ctx context.Context, f Fence) (report Report, err error) {
	ctx, finish := startSpan(ctx, "add", f.Namespace, f.Lease)
	defer finish(&err)
	if f, err = c.prepare(ctx, f); err != nil {
		return report, err
	}
	before, err := c.get(ctx, f.Namespace, f.Lease)
	if err != nil && !errors.Is(err, ErrNotFenced) {
		return report, err
	}
	if err := c.ensureAnchor(ctx); err != nil {
		return report, err
	}

	// undoIfFailed runs even if ctx has ended.
	undoIfFailed := func(undo func(context.Context) error) {
		if err == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		if undoErr := undo(ctx); undoErr != nil {
			err = fmt.Errorf("%w\nand it could not be undone, so remove the fence: %w", err, undoErr)
		}
	}
	trial := f
	trial.Warn = true
	removeTrial := func(ctx context.Context) error { return c.delete(ctx, trialPrefix, f.Namespace, f.Lease) }
	defer undoIfFailed(removeTrial)
	if err := c.apply(ctx, trial.objects(trialPrefix)); err != nil {
		return report, err
	}
	if _, err := c.prove(ctx, trial, trialPrefix); err != nil {
		return report, err
	}

	defer undoIfFailed(func(ctx context.Context) error {
		if before.Lease == "" {
			return c.delete(ctx, fencePrefix, f.Namespace, f.Lease)
		}
		return c.apply(ctx, before.objects(fencePrefix))
	})
	if err := c.apply(ctx, f.objects(fencePrefix)); err != nil {
		return report, err
	}
	// The trial goes last. Once the server has dropped it, it has also reloaded its policies since the
	// fence was written.
	if err := removeTrial(ctx); err != nil {
		return report, err
	}
	return c.awaitEffect(ctx, f)
}

// Check proves by dry runs that the Lease's fence admits the holder and refuses another, and that the
// API server follows the Lease. It fails if the fence only warns. It tests only the server that its
// connection reaches. If the Lease is not renewed within three seconds, Check annotates it, to see
// whether the server notices.
func (c *Client) Check(ctx context.Context, namespace, lease string) (report Report, err error) {
	ctx, finish := startSpan(ctx, "check", namespace, lease)
	defer finish(&err)
	f, err := c.get(ctx, namespace, lease)
	if err != nil {
		return report, err
	}
	if report, err = c.prove(ctx, f, fencePrefix); err != nil {
		return report, err
	}
	if f.Warn {
		return report, errors.New("the holder passes, but another does too, because the fence only warns")
	}
	_, err = c.admission.ValidatingAdmissionPolicyBindings().Get(ctx, anchorName, metav1.GetOptions{})
	if report.AnchorMissing = apierrors.IsNotFound(err); report.AnchorMissing {
		err = nil
	}
	return report, err
}

// Remove deletes the Lease's fence, and leaves the [Anchor]. API servers stop applying the fence
// within about a second.
func (c *Client) Remove(ctx context.Context, namespace, lease string) (err error) {
	ctx, finish := startSpan(ctx, "remove", namespace, lease)
	defer finish(&err)
	api, found := c.admission, false
	for _, prefix := range []string{fencePrefix, trialPrefix} { // A killed Add can leave any of these.
		_, policyErr := api.ValidatingAdmissionPolicies().Get(ctx, objectName(prefix, namespace, lease), metav1.GetOptions{})
		_, bindingErr := api.ValidatingAdmissionPolicyBindings().Get(ctx, objectName(prefix, namespace, lease), metav1.GetOptions{})
		if err := cmp.Or(ignoreNotFound(policyErr), ignoreNotFound(bindingErr)); err != nil {
			return err
		}
		found = found || policyErr == nil || bindingErr == nil
	}
	if !found {
		return ErrNotFenced
	}
	// The fence may have been applied without the anchor.
	if err := c.ensureAnchor(ctx); err != nil {
		return err
	}
	return errors.Join(c.delete(ctx, fencePrefix, namespace, lease), c.delete(ctx, trialPrefix, namespace, lease))
}

// List returns the cluster's fences. It does not check them.
func (c *Client) List(ctx context.Context) ([]Fence, error) {
	bindings, err := c.admission.ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{LabelSelector: fenceKey})
	if err != nil {
		return nil, ignoreNotFound(err) // A server without admission policies has no fences.
	}
	var fences []Fence
	for i := range bindings.Items {
		if f, err := fenceOf(&bindings.Items[i]); err == nil && bindings.Items[i].Name == objectName(fencePrefix, f.Namespace, f.Lease) {
			fences = append(fences, f)
		}
	}
	return fences, nil
}

func (c *Client) get(ctx context.Context, namespace, lease string) (Fence, error) {
	binding, err := c.admission.ValidatingAdmissionPolicyBindings().Get(ctx, objectName(fencePrefix, namespace, lease), metav1.GetOptions{})
	if err != nil {
		return Fence{}, cmp.Or(ignoreNotFound(err), ErrNotFenced)
	}
	return fenceOf(binding)
}

// ensureAnchor leaves an existing anchor as it is, because Helm or its like may manage it.
func (c *Client) ensureAnchor(ctx context.Context) error {
	api, anchor := c.admission, Anchor()
	_, err := api.ValidatingAdmissionPolicies().Create(ctx, anchor.Policy, metav1.CreateOptions{})
	if err == nil || apierrors.IsAlreadyExists(err) {
		_, err = api.ValidatingAdmissionPolicyBindings().Create(ctx, anchor.Binding, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (c *Client) apply(ctx context.Context, o Objects) error {
	if err := createOrPatch(ctx, c.admission.ValidatingAdmissionPolicies(), o.Policy); err != nil {
		return err
	}
	return createOrPatch(ctx, c.admission.ValidatingAdmissionPolicyBindings(), o.Binding)
}

type writer[Object metav1.Object] interface {
	Create(context.Context, Object, metav1.CreateOptions) (Object, error)
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (Object, error)
}

// createOrPatch uses a merge patch, which replaces lists. A server-side apply would keep an action
// that kubectl has set, and a binding cannot both warn and deny.
func createOrPatch[Object metav1.Object](ctx context.Context, api writer[Object], obj Object) error {
	if _, err := api.Create(ctx, obj, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	patch, err := json.Marshal(obj)
	if err == nil {
		_, err = api.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func (c *Client) delete(ctx context.Context, prefix, namespace, lease string) error {
	api, name := c.admission, objectName(prefix, namespace, lease)
	return errors.Join(
		ignoreNotFound(api.ValidatingAdmissionPolicyBindings().Delete(ctx, name, metav1.DeleteOptions{})),
		ignoreNotFound(api.ValidatingAdmissionPolicies().Delete(ctx, name, metav1.DeleteOptions{})))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// startSpan starts the span of a call. finish ends it, and puts the Lease's name in the error.
func startSpan(ctx context.Context, verb, namespace, lease string) (_ context.Context, finish func(*error)) {
	key := namespace + "/" + lease
	ctx, span := otel.Tracer("github.com/tenure/tenure/libs/candidate/fence").Start(ctx, "fence."+verb, trace.WithAttributes(attribute.String("key", key)))
	return ctx, func(err *error) {
		if *err != nil {
			*err = fmt.Errorf("fence %s %s: %w", verb, key, *err)
			span.SetStatus(codes.Error, (*err).Error())
		}
		span.End()
	}
}
