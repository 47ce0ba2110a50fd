package ownership

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// List lists the owner's children of a kind that is in [Config.ChildKinds]. The pods of the owner's
// Deployment are not its children: list those through [Client.Unscoped]. List ignores a limit, as an
// API server may. If the cache does not catch up with one of the guard's own writes, it fails with
// [StaleCache].
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.list(ctx, list, new(client.ListOptions).ApplyOptions(opts), true)
}

func (c *Client) list(ctx context.Context, list client.ObjectList, o *client.ListOptions, checkKind bool) error {
	item, err := c.itemOf(list)
	if err != nil {
		return err
	}
	if c.guard.ownerLabel == "" {
		o.Namespace = cmp.Or(o.Namespace, c.owner.key.Namespace)
	}
	if o.Limit = 0; o.Raw != nil {
		o.Raw = o.Raw.DeepCopy()
		o.Raw.Limit = 0
	}
	return c.do(ctx, "list", item, client.ObjectKey{Namespace: o.Namespace}, func(ctx context.Context, k *call) error {
		if err := k.checkChildKind(); checkKind && err != nil {
			return err
		}
		if _, ok := c.guard.indexed.Load(k.view); ok {
			mine := fields.OneTermEqualSelector(controllerIndex, string(c.ref.UID))
			if o.FieldSelector != nil && !o.FieldSelector.Empty() {
				mine = fields.AndSelectors(o.FieldSelector, mine)
			}
			o.FieldSelector = mine
		}
		// A list without a resourceVersion came from the cache. If we have recent writes, wait until
		// the cache shows them and list again: the first list may be from just before they arrived.
		written := c.guard.writes.writtenNames(c.ref.UID, k.view)
		err := c.guard.client.List(ctx, list, o)
		if err == nil && list.GetResourceVersion() == "" && len(written) > 0 {
			if err = k.awaitWrites(ctx, written); err == nil {
				err = c.guard.client.List(ctx, list, o)
			}
		}
		var children []runtime.Object
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if k.isChild(item.(client.Object)) {
					children = append(children, item)
				}
				return nil
			})
		}
		list.SetRemainingItemCount(nil)
		return cmp.Or(err, meta.SetList(list, children))
	})
}

// checkChildKind refuses a kind that the owner is not known to have children of. The caller probably
// wants other objects, and would silently get none.
func (k *call) checkChildKind() error {
	if !k.guard.likePlain || k.guard.childKinds[k.kind] {
		return nil
	}
	return k.refuse(Unsupported, "that kind is not in Config.ChildKinds; add it if the owner itself controls such objects, "+
		"or use Unscoped for others, such as the pods of its Deployment")
}

// isChild records a listed object of the call's kind, and reports whether it is the owner's.
func (k *call) isChild(obj client.Object) bool {
	return k.ours(k.observe(name{k.kind, client.ObjectKeyFromObject(obj)}, obj))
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
		if !k.guard.writes.unanswered(k.ref.UID, n) && awaitCache(ctx, shown) {
			continue
		}
		// The write may not have landed, or someone may have deleted the child since.
		if _, _, err := k.confirm(ctx, t); client.IgnoreNotFound(err) != nil {
			return err
		}
		if !awaitCache(ctx, shown) {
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
