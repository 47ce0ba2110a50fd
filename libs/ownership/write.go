package ownership

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Update replaces a child, or the owner. If obj was built by the caller rather than read, it gets
// the owner as its controller.
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.do(ctx, "update", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		k.dryRun = len(new(client.UpdateOptions).ApplyOptions(opts).DryRun) > 0
		return k.update(ctx, obj, obj, func() error { return k.recordWrite(obj, c.guard.client.Update(ctx, obj, opts...)) })
	})
}

// update sends body, which is obj or one of its subresources.
func (k *call) update(ctx context.Context, obj, body client.Object, send func() error) error {
	own := identityOf(body)
	expected := identity{cmp.Or(own.uid, obj.GetUID()), own.version}
	sendAs := func(id identity) error {
		id.setOn(body)
		err := send()
		if err != nil {
			own.setOn(body) // Restore the caller's values, or a retry would send our old version.
		}
		return err
	}
	if k.isOwner() && own.version != "" {
		// The server checks both parts of an update's identity, so there is nothing to read first.
		if err := k.checkIsOwner(expected.uid); err != nil {
			return err
		}
		return sendAs(identity{k.ref.UID, own.version})
	}
	edited := wasRead(obj)
	return k.guardedWrite(ctx, expected, obj, func(s observation) error {
		// Mind the controller even in an update of the status: for most built-in kinds, that
		// replaces the metadata too.
		if obj == body && !k.isOwner() {
			if err := k.setOwner(obj, edited); err != nil {
				return err
			}
		}
		return sendAs(s.identity)
	})
}

// Patch patches a child, or the owner. As with a plain client, obj may be older than what is stored,
// unless the patch itself has a resourceVersion.
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.do(ctx, "patch", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		k.dryRun = len(new(client.PatchOptions).ApplyOptions(opts).DryRun) > 0
		send := func(patch client.Patch) error {
			return k.recordWrite(obj, c.guard.client.Patch(ctx, obj, patch, opts...))
		}
		if patch.Type() != types.ApplyPatchType {
			return k.patch(ctx, obj, obj, patch, send)
		}
		doc, err := k.readPatch(patch, obj)
		if err != nil {
			return err
		}
		doc.expected.uid = cmp.Or(doc.expected.uid, obj.GetUID())
		return k.apply(ctx, obj, doc, send)
	})
}

// patch sends a patch of obj or of one of its subresources. A server-side apply of obj itself can
// create the object, and must use apply instead.
func (k *call) patch(ctx context.Context, obj, body client.Object, patch client.Patch, send func(client.Patch) error) error {
	doc, err := k.readPatch(patch, body)
	if err != nil {
		return err
	}
	if err := k.checkKeepsOwner(doc); err != nil {
		return err
	}
	expected := identity{cmp.Or(doc.expected.uid, obj.GetUID(), body.GetUID()), doc.expected.version}
	return k.guardedWrite(ctx, expected, obj, func(s observation) error { return send(doc.guarded(s.identity)) })
}

func expectedBy(obj client.Object, p *metav1.Preconditions) identity {
	expected := identity{uid: obj.GetUID()}
	if p != nil && p.UID != nil {
		expected.uid = *p.UID
	}
	if p != nil && p.ResourceVersion != nil {
		expected.version = *p.ResourceVersion
	}
	return expected
}

func (id identity) preconditions() *metav1.Preconditions {
	return &metav1.Preconditions{UID: &id.uid, ResourceVersion: &id.version}
}

// Delete deletes a child, or the owner. It returns NotFound only if no object has the name.
func (c *Client) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.do(ctx, "delete", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		o := new(client.DeleteOptions).ApplyOptions(opts)
		k.dryRun = len(o.DryRun) > 0
		return k.guardedWrite(ctx, expectedBy(obj, o.Preconditions), obj, func(s observation) error {
			o.Preconditions = s.preconditions()
			return k.recordDelete(s, c.guard.client.Delete(ctx, obj, o))
		})
	})
}

func (k *call) recordDelete(s observation, err error) error {
	if err == nil && !k.dryRun {
		w := &write{identity: s.identity, outcome: deleted}
		if s.finalizer {
			w.outcome = finalizing
		}
		k.guard.writes.add(k.ref.UID, k.name, w)
		k.forget(k.name)
	}
	return k.recordFailure(err)
}
