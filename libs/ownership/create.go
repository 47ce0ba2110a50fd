package ownership

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Create creates obj with the owner as its controller. If the owner already has a child with that
// name, it fails with AlreadyExists (but see [New]). If any other object has the name, it fails with
// an [*Error].
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.do(ctx, "create", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		k.dryRun = len(new(client.CreateOptions).ApplyOptions(opts).DryRun) > 0
		if k.isOwner() {
			return c.guard.client.Create(ctx, obj, opts...)
		}
		_, err := k.referencesToWrite(obj.GetOwnerReferences(), false) // obj is changed only if it is sent.
		if err == nil {
			err = k.checkMayCreate(ctx)
		}
		if err != nil {
			return err
		}
		if obj.GetName() != "" {
			// If the name seems to be taken, a create would fail, so read the existing object
			// instead.
			s, err := k.lastObserved(ctx)
			if err != nil {
				return err
			}
			if s.exists() {
				if err := k.useExisting(ctx, obj); !apierrors.IsNotFound(err) {
					return err
				}
			}
		}

		if err := k.setOwner(obj, false); err != nil {
			return err
		}
		err = k.recordWrite(obj, c.guard.client.Create(ctx, obj, opts...))
		if apierrors.IsAlreadyExists(err) && obj.GetName() != "" {
			err = k.useExisting(ctx, obj)
			if !apierrors.IsNotFound(err) {
				return err
			}
		} else if !apierrors.IsAlreadyExists(err) {
			return err
		}
		return k.refuse(Changed, "another object had the name, and has just been deleted; try again")
	})
}

// useExisting returns the outcome of a Create whose name is taken. It asks the server, because a
// cached child may have been replaced.
func (k *call) useExisting(ctx context.Context, obj client.Object) error {
	existing, s, err := k.readLive(ctx, k.target)
	switch {
	case err != nil:
		return err
	case !k.ours(s):
		return k.foreign(s)
	case s.terminating:
		return k.refuse(Terminating, "an earlier child of that name is still being deleted")
	}
	_ = k.recordWrite(existing, nil) // Record it as a write, so that later reads wait for the cache.
	if !k.guard.likePlain {
		fill(obj, existing)
		return nil
	}
	resource, _ := meta.UnsafeGuessKindToResource(k.gvk) // It is only for the message.
	return apierrors.NewAlreadyExists(resource.GroupResource(), k.key.Name)
}

// Adopt makes the owner the controller of an object that has none, and reads the
// result into obj. It fails if the object has changed since obj was read, because
// whatever made it look adoptable may have changed too.
//
// It also takes over a labeled child of an earlier owner with the same name, because nothing else
// will ever delete that.
func (c *Client) Adopt(ctx context.Context, obj client.Object) error {
	return c.do(ctx, "adopt", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		if k.isOwner() || obj.GetUID() == "" || obj.GetResourceVersion() == "" {
			return k.refuse(Unsupported, "the object must have been read through Unscoped, and cannot be the owner itself")
		}
		// Do not adopt back a child that this owner's own deletion has orphaned. Kubernetes marks
		// the owner as deleted before it removes the children's ownerReferences, and the caller
		// read obj before this check. So if the check passes, obj was not orphaned in that way.
		// A labeled child is never orphaned in that way, and a finalizer may need to adopt one.
		var err error
		if k.finalizing && k.labeled() {
			err = k.checkMayCreate(ctx)
		} else {
			err = k.checkOwner(ctx, true)
		}
		if err != nil {
			return err
		}
		orphan, s, err := k.readLive(ctx, k.target)
		switch {
		case err != nil:
			return err
		case k.ours(s) && s.uid == obj.GetUID():
			fill(obj, orphan)
			return k.recordWrite(obj, nil)
		case s.controller != nil && !k.ours(s) && !k.leftByPredecessor(orphan):
			return k.foreign(s)
		case s.identity != identityOf(obj):
			return k.refuse(Changed, "it has been changed or replaced since it was read; read it again")
		case s.terminating:
			return k.refuse(Terminating, "it is being deleted")
		}
		before := orphan.DeepCopyObject().(client.Object)
		orphan.SetOwnerReferences(slices.DeleteFunc(orphan.GetOwnerReferences(), k.namesOwner))
		if k.labeled() {
			k.removeMarks(orphan)
		}
		if err := k.setOwner(orphan, false); err != nil {
			return err
		}
		patch, err := readPatch(client.MergeFrom(before), orphan)
		if err != nil {
			return err
		}
		if err := k.recordWrite(orphan, c.guard.client.Patch(ctx, orphan, patch.guarded(s.identity))); err != nil {
			return err
		}
		fill(obj, orphan)
		return nil
	})
}
