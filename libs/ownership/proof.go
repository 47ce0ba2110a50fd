package ownership

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An identity is one object at one version. A caller's may have empty parts.
type identity struct {
	uid     types.UID
	version string
}

func identityOf(obj metav1.Object) identity { return identity{obj.GetUID(), obj.GetResourceVersion()} }

func (id identity) stamp(obj metav1.Object) {
	obj.SetUID(id.uid)
	obj.SetResourceVersion(id.version)
}

// admits reports whether other is what the caller means.
func (id identity) admits(other identity) bool {
	return cmp.Or(id.uid, other.uid) == other.uid && cmp.Or(id.version, other.version) == other.version
}

// A sighting is what held a name when the client read it. The zero value is nothing.
type sighting struct {
	identity
	controller             *metav1.OwnerReference
	terminating, finalizer bool
}

func sightingOf(obj client.Object) sighting {
	return sighting{identityOf(obj), metav1.GetControllerOf(obj), obj.GetDeletionTimestamp() != nil, len(obj.GetFinalizers()) > 0}
}

func (s sighting) exists() bool { return s.uid != "" }

func (c *Client) ours(s sighting) bool { return s.controller != nil && s.controller.UID == c.ref.UID }

// sight notes what holds a name, which may be nil.
func (c *Client) sight(n name, obj client.Object) (s sighting) {
	if obj != nil {
		s = sightingOf(obj)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sightings[n] = s
	return s
}

func (c *Client) forget(n name) (last sighting) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last = c.sightings[n]
	delete(c.sightings, n)
	return last
}

// look returns the client's last sighting, or else the cache's.
func (k *call) look(ctx context.Context) (sighting, error) {
	k.mu.Lock()
	s, ok := k.sightings[k.name]
	k.mu.Unlock()
	if ok {
		return s, nil
	}
	_, s, err := k.read(ctx, k.target)
	return s, client.IgnoreNotFound(err)
}

// prove returns the identity with which to guard a write: one at which the owner
// controlled the object, and that the caller means. It is no older than the caller's copy.
func (k *call) prove(ctx context.Context, meant identity, copied metav1.Object) (sighting, error) {
	s, err := k.look(ctx)
	// The caller may know better than the cache. A NotFound must be the server's.
	if err == nil && (!s.exists() || older(s.version, copied.GetResourceVersion()) || (!meant.admits(s.identity) && !older(meant.version, s.version))) {
		_, s, err = k.readLive(ctx, k.target)
	}
	switch {
	case err != nil:
		return s, err
	case !k.ours(s):
		return s, k.foreign(s)
	case !meant.admits(s.identity):
		return s, k.refuse(Changed, "it has been changed or replaced since it was read; read it again")
	default:
		return s, nil
	}
}

// checkOwner refuses to give children to an owner that is seen to be gone.
func (k *call) checkOwner(ctx context.Context, live bool) error {
	k.mu.Lock()
	known := k.ownerGone
	k.mu.Unlock()
	if !known && !k.guard.writes.deleted(k.ref.UID, k.owner.name) {
		var (
			owner client.Object
			err   error
		)
		if live {
			owner, _, err = k.readLive(ctx, k.owner)
		} else {
			owner, _, err = k.readCache(ctx, k.owner)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if owner != nil && owner.GetUID() == k.ref.UID && owner.GetDeletionTimestamp() == nil {
			return nil
		}
		if !live {
			return k.checkOwner(ctx, true) // The cache may be older than the caller's copy.
		}
		k.mu.Lock()
		k.ownerGone = true
		k.mu.Unlock()
	}
	return k.refuse(OwnerGone, "its owner, %s %s (uid %s), has been deleted", k.ref.Kind, k.ref.Name, k.ref.UID)
}

// controlled returns refs with the owner as the controller.
func (k *call) controlled(refs []metav1.OwnerReference) ([]metav1.OwnerReference, error) {
	var all []metav1.OwnerReference
	for i, ref := range refs {
		controller := ref.Controller != nil && *ref.Controller
		switch {
		case controller && ref.UID == k.ref.UID:
			return refs, nil
		case controller:
			return nil, k.refuse(Unsupported, "it is given another controller, %s %s (uid %s)", ref.Kind, ref.Name, ref.UID)
		case ref.UID != k.ref.UID:
			all = append(all, refs[i])
		}
	}
	return append(all, *k.ref.DeepCopy()), nil
}
