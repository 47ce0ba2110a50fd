package ownership

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Release removes the owner's reference or label from a child, and reads the result into obj. The
// object then outlives the owner, and this client can no longer read or write it, except to adopt it.
// Other owners' references stay. Releasing an object that has no controller succeeds, and changes
// nothing, so the call can be repeated.
func (c *Client) Release(ctx context.Context, obj client.Object) error {
	return c.do(ctx, "release", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		if k.isOwner() {
			return k.refuse(Unsupported, "it is the owner itself")
		}
		err := k.guardedWrite(ctx, identity{uid: obj.GetUID()}, obj, func(s observation) error {
			if s.terminating {
				return k.refuse(Terminating, "it is already being deleted")
			}
			others := slices.DeleteFunc(slices.Clone(s.owners), k.namesOwner)
			doc := &document{kind: client.Merge.Type(), top: fieldSet{}, metadata: fieldSet{"ownerReferences": encode(others)}}
			if k.labeled() {
				for field := range k.marks() {
					doc.metadata[field] = encode(fieldSet{c.guard.ownerLabel: nil})
				}
			}
			released := k.blank() // Decoding into obj would keep its references if none is left.
			released.SetNamespace(k.key.Namespace)
			released.SetName(k.key.Name)
			err := k.recordWrite(released, c.guard.client.Patch(ctx, released, doc.guarded(s.identity)))
			if err == nil {
				fill(obj, released)
			}
			return err
		})
		// An earlier Release may have landed although its reply was lost.
		if refusal := (*Error)(nil); errors.As(err, &refusal) && refusal.Reason == Foreign {
			now, s, readErr := k.readLive(ctx, k.target)
			if readErr == nil && cmp.Or(obj.GetUID(), s.uid) == s.uid && s.controller == nil && !s.terminating && !slices.ContainsFunc(s.owners, k.namesOwner) {
				fill(obj, now)
				return nil
			}
		}
		return err
	})
}

// setOwner makes obj, which is about to be written whole, say that it is the owner's. edited means
// that the caller read obj and changed it, rather than building it.
func (k *call) setOwner(obj client.Object, edited bool) error {
	refs, err := k.referencesToWrite(obj.GetOwnerReferences(), edited)
	if err != nil {
		return err
	}
	if k.labeled() {
		return k.setMarks(obj, edited)
	}
	obj.SetOwnerReferences(refs)
	return nil
}

func (c *Client) namesOwner(ref metav1.OwnerReference) bool { return ref.UID == c.ref.UID }

func isController(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) }

// referencesToWrite returns the ownerReferences to send in place of the caller's refs. edited means
// that the caller has changed the stored references, so that a missing controller was removed on
// purpose. Otherwise the caller has built the object anew, and the owner is added as its controller.
func (k *call) referencesToWrite(refs []metav1.OwnerReference, edited bool) ([]metav1.OwnerReference, error) {
	i := slices.IndexFunc(refs, isController)
	switch {
	case k.labeled() && slices.ContainsFunc(refs, k.namesOwner):
		return nil, k.refuse(Unsupported, "Kubernetes allows it no reference to an owner in another namespace; leave that out")
	case i >= 0 && !k.namesOwner(refs[i]):
		return nil, k.refuse(Unsupported, "it is given another controller, %s %s (uid %s)", refs[i].Kind, refs[i].Name, refs[i].UID)
	case i >= 0, k.labeled():
		return refs, nil
	case edited && k.guard.likePlain:
		return refs, nil
	case edited:
		return nil, k.refuse(Unsupported, "the write would remove its controller; if that is meant, call Release")
	case slices.ContainsFunc(refs, k.namesOwner):
		return nil, k.refuse(Unsupported, "its reference to the owner is not a controller reference; leave it out, or use SetControllerReference")
	default:
		return append(slices.Clip(refs), *k.ref.DeepCopy()), nil
	}
}

// wasRead reports whether obj came from the server, rather than being built by the caller.
func wasRead(obj client.Object) bool {
	created := obj.GetCreationTimestamp()
	return obj.GetUID() != "" && !created.IsZero()
}
