package ownership

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A cache is usually a few milliseconds behind, so it is given this long before a
// request is spent: 254 ms.
var patience = wait.Backoff{Duration: 2 * time.Millisecond, Factor: 2, Steps: 8}

// Get reads a child, or the owner. Anything else, a later owner of the same name
// included, is NotFound, by an [*Error] that says who holds it, and obj is left as it
// was. If the cache stays behind one of the guard's own writes, Get asks the server.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.do(ctx, "get", obj, key, func(ctx context.Context, k *call) error {
		found, s, err := k.read(ctx, k.target, opts...)
		if err == nil && k.isOwner() && s.uid != c.ref.UID {
			found, s, err = k.readLive(ctx, k.target) // The cache may be older than the caller's copy.
		}
		switch {
		case err != nil:
			return err
		case k.isOwner() && s.uid != c.ref.UID:
			return k.succeeded(s.uid)
		case !k.isOwner() && !k.ours(s):
			return k.foreign(s)
		}
		fill(obj, found)
		return nil
	})
}

// readLive returns a nil object with any error.
func (c *Client) readLive(ctx context.Context, t target) (client.Object, sighting, error) {
	obj := t.blank()
	err := c.guard.live.Get(ctx, t.key, obj)
	if err == nil {
		return obj, c.sight(t.name, obj), nil
	}
	if apierrors.IsNotFound(err) {
		c.sight(t.name, nil)
	}
	return nil, sighting{}, err
}

// confirm is readLive, for when the cache does not show the owner's last write to t.
func (c *Client) confirm(ctx context.Context, t target) (client.Object, sighting, error) {
	since := time.Now()
	obj, s, err := c.readLive(ctx, t)
	if client.IgnoreNotFound(err) == nil {
		c.guard.writes.confirm(c.ref.UID, t.name, obj, since)
	}
	return obj, s, err
}

// readCache returns a nil object with any error, and whether that is as new as the owner's last write to t.
func (c *Client) readCache(ctx context.Context, t target, opts ...client.GetOption) (obj client.Object, current bool, err error) {
	obj = t.blank()
	if err = c.guard.client.Get(ctx, t.key, obj, opts...); err != nil {
		obj = nil
	}
	return obj, c.guard.writes.current(c.ref.UID, t, obj), err
}

// patiently reports whether done comes true before patience runs out.
func patiently(ctx context.Context, done func() bool) bool {
	return wait.ExponentialBackoffWithContext(ctx, patience, func(context.Context) (bool, error) { return done(), nil }) == nil
}

// read returns what holds a name, as of the owner's last write to it or later.
func (c *Client) read(ctx context.Context, t target, opts ...client.GetOption) (client.Object, sighting, error) {
	var (
		obj     client.Object
		current bool
		err     error
	)
	if !c.guard.writes.unsure(c.ref.UID, t.name) {
		// Only a cache shows an older object. A missing one may be the server's own answer,
		// and asking again and again would cost a request each time.
		patiently(ctx, func() bool {
			obj, current, err = c.readCache(ctx, t, opts...)
			return current || obj == nil
		})
	}
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, sighting{}, err
	case current:
		return obj, c.sight(t.name, obj), err
	default:
		return c.confirm(ctx, t)
	}
}

// List lists the owner's children, in its namespace unless opts name one. It ignores
// a limit, as a server may. If the cache stays behind one of the guard's own writes,
// it fails with [StaleCache].
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	item, err := c.itemOf(list)
	if err != nil {
		return err
	}
	o := new(client.ListOptions).ApplyOptions(opts)
	o.Namespace, o.Limit = cmp.Or(o.Namespace, c.owner.key.Namespace), 0
	if o.Raw != nil {
		o.Raw = o.Raw.DeepCopy()
		o.Raw.Limit = 0
	}
	return c.do(ctx, "list", item, client.ObjectKey{Namespace: o.Namespace}, func(ctx context.Context, k *call) error {
		if _, ok := c.guard.indexed.Load(k.view); ok {
			mine := fields.OneTermEqualSelector(controllerIndex, string(c.ref.UID))
			if o.FieldSelector != nil && !o.FieldSelector.Empty() {
				mine = fields.AndSelectors(o.FieldSelector, mine)
			}
			o.FieldSelector = mine
		}
		// Only the server gives a list a version. A list from the cache is taken again,
		// if there are writes to wait for: it may be from just before they arrived.
		written := c.guard.writes.written(c.ref.UID, k.view)
		err := c.guard.client.List(ctx, list, o)
		if err == nil && list.GetResourceVersion() == "" && len(written) > 0 {
			if err = k.awaitWrites(ctx, written); err == nil {
				err = c.guard.client.List(ctx, list, o)
			}
		}
		var children []runtime.Object
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if obj := item.(client.Object); k.ours(k.sight(name{k.kind, client.ObjectKeyFromObject(obj)}, obj)) {
					children = append(children, item)
				}
				return nil
			})
		}
		list.SetRemainingItemCount(nil)
		return cmp.Or(err, meta.SetList(list, children))
	})
}

func (k *call) awaitWrites(ctx context.Context, names []name) error {
	for _, n := range names {
		if n == k.owner.name {
			continue
		}
		t := target{n, k.view}
		shown := func() bool {
			_, current, err := k.readCache(ctx, t, client.UnsafeDisableDeepCopy)
			return current && client.IgnoreNotFound(err) == nil
		}
		if !k.guard.writes.unsure(k.ref.UID, n) && patiently(ctx, shown) {
			continue
		}
		// The write may not have landed, or someone may have deleted the child since.
		if _, _, err := k.confirm(ctx, t); client.IgnoreNotFound(err) != nil {
			return err
		}
		if !patiently(ctx, shown) {
			return k.refuse(StaleCache, "the cache is older than our own write to %s", n.key)
		}
	}
	return nil
}

// itemOf returns an empty item of a list.
func (c *Client) itemOf(list client.ObjectList) (client.Object, error) {
	gvk, err := c.GroupVersionKindFor(list)
	if err != nil {
		return nil, err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	switch list.(type) {
	case *metav1.PartialObjectMetadataList:
		return viewOf(gvk, &metav1.PartialObjectMetadata{}).blank(), nil
	case runtime.Unstructured:
		return viewOf(gvk, &unstructured.Unstructured{}).blank(), nil
	default:
		return c.typed(gvk)
	}
}

func (c *Client) typed(gvk schema.GroupVersionKind) (client.Object, error) {
	made, err := c.Scheme().New(gvk)
	if obj, ok := made.(client.Object); ok || err != nil {
		return obj, err
	}
	return nil, fmt.Errorf("ownership: %s is not an object", gvk)
}
