package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// inBackground makes a delete reach the child's own children. By default a Job's pods would stay.
var inBackground = client.PropagationPolicy(metav1.DeletePropagationBackground)

// Prune deletes the owner's children of the given kinds, except those that have the kind, namespace
// and name of an object in keep. It finds them as List does, so with a cache it makes no request
// unless there is something to delete.
func (c *Client) Prune(ctx context.Context, keep []client.Object, kinds ...client.ObjectList) error {
	if len(kinds) == 0 {
		return errors.New("ownership: Prune was given no kind")
	}
	kept := map[name]bool{}
	for _, obj := range keep {
		t, err := c.guard.locate(obj, client.ObjectKeyFromObject(obj))
		if err != nil {
			return err
		}
		// Such an object would match no child, and the one that was meant would be deleted.
		if namespaced, _ := c.IsObjectNamespaced(obj); t.key.Name == "" || (namespaced && t.key.Namespace == "") {
			return fmt.Errorf("ownership: Prune: the %s %q that is to be kept lacks its namespace or name", t.kind.Kind, t.key)
		}
		kept[t.name] = true
	}
	var errs []error
	for _, kind := range kinds {
		children := kind.DeepCopyObject().(client.ObjectList)
		err := c.list(ctx, children, &client.ListOptions{}, false)
		if err == nil {
			err = meta.EachListItem(children, func(item runtime.Object) error {
				child := item.(client.Object)
				t, err := c.guard.locate(child, client.ObjectKeyFromObject(child))
				if err == nil && !kept[t.name] && child.GetDeletionTimestamp() == nil {
					errs = append(errs, client.IgnoreNotFound(c.Delete(ctx, child, inBackground)))
				}
				return err
			})
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// DeleteLabeledChildren deletes the owner's labeled children (see [Config.OwnerLabel]) of the given
// kinds, which the garbage collector never does. Call it before you remove the owner's finalizer. It
// returns nil only once the API server lists none, and fails as [Terminating] while one is still
// being deleted.
func (c *Client) DeleteLabeledChildren(ctx context.Context, kinds ...client.ObjectList) error {
	if err := c.guard.checkOwnerLabel(); err != nil {
		return fmt.Errorf("ownership: DeleteLabeledChildren: %w", err)
	}
	if len(kinds) == 0 {
		return errors.New("ownership: DeleteLabeledChildren was given no kind")
	}
	var errs []error
	for _, kind := range kinds {
		errs = append(errs, c.deleteLabeled(ctx, kind))
	}
	return errors.Join(errs...)
}

func (c *Client) deleteLabeled(ctx context.Context, kind client.ObjectList) error {
	item, err := c.itemOf(kind)
	if err != nil {
		return err
	}
	var children []client.Object
	list := func(ctx context.Context, k *call) (err error) {
		children, err = k.listLive(ctx, client.MatchingLabels{c.guard.ownerLabel: string(c.ref.UID)})
		// A child in the owner's namespace may have been given the label too. Leave that one to the
		// garbage collector, which knows whether it is to be orphaned.
		children = slices.DeleteFunc(children, func(child client.Object) bool { return metav1.GetControllerOfNoCopy(child) != nil })
		return err
	}
	if err := c.do(ctx, "list", item, client.ObjectKey{}, list); err != nil || len(children) == 0 {
		return err
	}
	if err := c.deleteEach(ctx, children, inBackground); err != nil {
		return err
	}
	if err := c.do(ctx, "list", item, client.ObjectKey{}, list); err != nil || len(children) == 0 {
		return err
	}
	return c.do(ctx, "delete", item, client.ObjectKeyFromObject(children[0]), func(_ context.Context, k *call) error {
		return k.refuse(Terminating, "it is still being deleted")
	})
}

// DeleteAllOf deletes the owner's children that match. Without [Config.OwnerLabel], the namespace
// defaults to the owner's. The server's own collection delete takes no preconditions for each
// object, so this lists the children and deletes them one by one. As for List, the kind must be in
// [Config.ChildKinds].
func (c *Client) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	o := new(client.DeleteAllOfOptions).ApplyOptions(opts)
	if c.guard.ownerLabel == "" {
		o.Namespace = cmp.Or(o.Namespace, c.owner.key.Namespace)
	}
	var children []client.Object
	if err := c.do(ctx, "list", obj, client.ObjectKey{Namespace: o.Namespace}, func(ctx context.Context, k *call) (err error) {
		if namespaced, _ := c.IsObjectNamespaced(obj); namespaced && k.labeled() && o.Namespace == "" {
			return k.refuse(Unsupported, "DeleteAllOf is given no namespace")
		}
		if err = k.checkChildKind(); err == nil {
			children, err = k.listLive(ctx, &o.ListOptions)
		}
		return err
	}); err != nil {
		return err
	}
	return c.deleteEach(ctx, children, &o.DeleteOptions)
}

// listLive returns the metadata of the owner's children of the call's kind, from the server.
func (k *call) listLive(ctx context.Context, selector client.ListOption) (children []client.Object, err error) {
	var matches metav1.PartialObjectMetadataList
	matches.SetGroupVersionKind(k.gvk.GroupVersion().WithKind(k.gvk.Kind + "List"))
	if err := k.guard.live.List(ctx, &matches, selector); err != nil {
		return nil, err
	}
	for i := range matches.Items {
		match := &matches.Items[i]
		match.SetGroupVersionKind(k.gvk)
		if k.isChild(match) {
			children = append(children, match)
		}
	}
	return children, nil
}

func (c *Client) deleteEach(ctx context.Context, children []client.Object, option client.DeleteOption) error {
	var errs []error
	for _, child := range children {
		errs = append(errs, client.IgnoreNotFound(c.Delete(ctx, child, option)))
	}
	return errors.Join(errs...)
}
