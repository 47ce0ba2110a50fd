package ownership

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// controllerIndex is the cache index of objects by their controller's UID. [Guard.Index] adds it.
const controllerIndex = "ownership.controllerUID"

// A Guard makes clients, and remembers their writes from one reconcile to the next.
// It is safe for concurrent use.
type Guard struct {
	client     client.Client
	live       client.Reader
	likePlain  bool // false if it was made by New
	childKinds map[schema.GroupKind]bool
	ownerLabel string
	err        error // set if the Config is not valid

	writes  journal
	resends turns
	indexed sync.Map // of view
}

// Config describes a [Guard].
type Config struct {
	// Client makes the writes, and the reads that a cache may answer. With a manager, use its
	// GetClient.
	Client client.Client
	// APIReader reads from the API server. With a manager, use its GetAPIReader. Without a cache,
	// use Client again.
	APIReader client.Reader
	// ChildKinds has an empty object of each kind of child that you list. List and DeleteAllOf refuse
	// other kinds, because they would silently leave out all that the owner does not control.
	ChildKinds []client.Object
	// OwnerLabel, if set, lets an owner in a namespace have children in other namespaces, and
	// cluster-scoped ones. It is a label key of your own, such as "example.com/owner-uid".
	//
	// Kubernetes allows such a child no reference to its owner, so the client gives it this label,
	// with the owner's UID, and an annotation with the same key that names the owner. These labeled
	// children are guarded like any other, but the garbage collector does not delete them. Give the
	// owner a finalizer before you create one, and call [Client.DeleteLabeledChildren].
	OwnerLabel string
}

// NewGuard returns a guard. If cfg is not valid, every call of the guard and its clients says why.
func NewGuard(cfg Config) *Guard {
	g := &Guard{client: cfg.Client, live: cfg.APIReader, likePlain: true, childKinds: map[schema.GroupKind]bool{}, ownerLabel: cfg.OwnerLabel}
	if cfg.Client == nil || cfg.APIReader == nil {
		g.err = errors.New("ownership: Config needs both Client and APIReader")
		return g
	}
	if problems := validation.IsQualifiedName(cfg.OwnerLabel); cfg.OwnerLabel != "" && len(problems) > 0 {
		g.err = fmt.Errorf("ownership: Config.OwnerLabel %q: %s", cfg.OwnerLabel, problems[0])
	}
	for _, kind := range cfg.ChildKinds {
		gvk, err := cfg.Client.GroupVersionKindFor(kind)
		if err != nil {
			g.err = fmt.Errorf("ownership: Config.ChildKinds: %w", err)
		}
		g.childKinds[gvk.GroupKind()] = true
	}
	return g
}

// New is like [NewGuard], which new code should use. Its clients differ from a plain client in three
// more ways. Create succeeds if the owner already has that child, and overwrites its argument with
// the stored object, so code that updates the child after AlreadyExists never does. A write that
// removes a child's controller reference is refused. And List accepts any kind, so a list of objects
// that the owner does not control is silently empty.
func New(c client.Client, live client.Reader) *Guard { return &Guard{client: c, live: live} }

// Index adds a cache index, so that the cost of listing these kinds grows with the number of the
// owner's children, not with the number of objects in the namespace. Call it before the manager
// starts, and only for kinds that the client reads from that manager's cache.
func (g *Guard) Index(ctx context.Context, indexer client.FieldIndexer, kinds ...client.Object) error {
	if g.err != nil {
		return g.err
	}
	for _, kind := range kinds {
		gvk, err := g.client.GroupVersionKindFor(kind)
		if err == nil {
			err = indexer.IndexField(ctx, kind, controllerIndex, func(obj client.Object) []string {
				if ref := g.holderOf(obj); ref != nil {
					return []string{string(ref.UID)}
				}
				return nil
			})
		}
		if err != nil {
			return fmt.Errorf("ownership: index %T: %w", kind, err)
		}
		g.indexed.Store(viewOf(gvk, kind), true)
	}
	return nil
}

// A Client is a [client.Client] for one owner and one reconcile. It is safe for
// concurrent use.
type Client struct {
	guard      *Guard
	owner      target
	ref        metav1.OwnerReference
	err        error // set if the owner is not usable; every call then returns it
	finalizing bool  // it was made by ForFinalizing

	mu           sync.Mutex
	ownerGone    bool
	observations map[name]observation
}

var _ client.Client = (*Client)(nil)

// For returns a client for an owner that was read from the API. If owner has no UID,
// or its kind is not known, every call fails.
func (g *Guard) For(owner client.Object) *Client {
	c := &Client{guard: g, ownerGone: owner.GetDeletionTimestamp() != nil, observations: map[name]observation{}}
	if c.err = g.err; c.err != nil {
		return c
	}
	if c.owner, c.err = g.locate(owner, client.ObjectKeyFromObject(owner)); c.err == nil && owner.GetUID() == "" {
		c.err = errors.New("it has no UID; read it from the API first, or with a fake client give it one")
	}
	if c.err != nil {
		c.err = fmt.Errorf("ownership: owner %s: %w", client.ObjectKeyFromObject(owner), c.err)
	}
	if owner.GetResourceVersion() != "" {
		c.observe(c.owner.name, owner) // So that a write to the owner needs no read.
	}
	c.ref = *metav1.NewControllerRef(owner, c.owner.gvk)
	return c
}

// ForFinalizing is like For, but its client can also create children, such as a clean-up Job, while
// a finalizer keeps the deleted owner. It asks the API server about the owner before each create, so
// that an outdated reconcile does not start the clean-up again.
func (g *Guard) ForFinalizing(owner client.Object) *Client {
	c := g.For(owner)
	c.finalizing, c.ownerGone = true, false
	return c
}

// Unscoped returns a reader for any object, such as a Secret that a user has named, or the pods of
// the owner's Deployment. Reading an object this way does not allow the Client to write it.
func (c *Client) Unscoped() client.Reader { return struct{ client.Reader }{c.guard.client} }

// Scheme returns the underlying client's scheme.
func (c *Client) Scheme() *runtime.Scheme { return c.guard.client.Scheme() }

// RESTMapper returns the underlying client's mapper.
func (c *Client) RESTMapper() meta.RESTMapper { return c.guard.client.RESTMapper() }

// GroupVersionKindFor asks the underlying client.
func (c *Client) GroupVersionKindFor(obj runtime.Object) (schema.GroupVersionKind, error) {
	return c.guard.client.GroupVersionKindFor(obj)
}

// IsObjectNamespaced asks the underlying client.
func (c *Client) IsObjectNamespaced(obj runtime.Object) (bool, error) {
	return c.guard.client.IsObjectNamespaced(obj)
}
