package ownership

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An identity is one object at one version. In a caller's preconditions, either part may be empty.
type identity struct {
	uid     types.UID
	version string
}

func identityOf(obj metav1.Object) identity { return identity{obj.GetUID(), obj.GetResourceVersion()} }

func (id identity) setOn(obj metav1.Object) {
	obj.SetUID(id.uid)
	obj.SetResourceVersion(id.version)
}

// matches reports whether other agrees with the parts of id that are set.
func (id identity) matches(other identity) bool {
	return cmp.Or(id.uid, other.uid) == other.uid && cmp.Or(id.version, other.version) == other.version
}

// An observation describes the object that had a name when the client read it. The zero value means
// that there was no such object.
type observation struct {
	identity
	controller             *metav1.OwnerReference // or the owner of a labeled child
	owners                 []metav1.OwnerReference
	terminating, finalizer bool
}

func (g *Guard) observationOf(obj client.Object) observation {
	return observation{identityOf(obj), g.holderOf(obj), slices.Clone(obj.GetOwnerReferences()), obj.GetDeletionTimestamp() != nil, len(obj.GetFinalizers()) > 0}
}

func (s observation) exists() bool { return s.identity != identity{} }

func (c *Client) ours(s observation) bool {
	return s.controller != nil && s.controller.UID == c.ref.UID
}

// observe records the object that has a name. obj is nil if there is none.
func (c *Client) observe(n name, obj client.Object) (s observation) {
	if obj != nil {
		s = c.guard.observationOf(obj)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.observations[n] = s
	return s
}

func (c *Client) forget(n name) (last observation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last = c.observations[n]
	delete(c.observations, n)
	return last
}

// lastObserved returns this client's last observation of the name, and reads it if there is none.
func (k *call) lastObserved(ctx context.Context) (observation, error) {
	k.mu.Lock()
	s, ok := k.observations[k.name]
	k.mu.Unlock()
	if ok {
		return s, nil
	}
	_, s, err := k.read(ctx, k.target)
	return s, client.IgnoreNotFound(err)
}

// verifyOwned returns the observation whose UID and version become a write's preconditions. In that
// observation the object is the owner, or the owner controls it. The observation also matches the
// caller's own preconditions, and is no older than the caller's copy.
func (k *call) verifyOwned(ctx context.Context, expected identity, callersCopy metav1.Object) (observation, error) {
	if k.isOwner() {
		if err := k.checkIsOwner(expected.uid); err != nil {
			return observation{}, err
		}
		expected.uid = k.ref.UID
	}
	s, err := k.lastObserved(ctx)
	// Ask the server if the caller's copy may be newer than the cache. Also ask if the cache has no
	// such object, because only the server may report NotFound.
	if err == nil && (!s.exists() || older(s.version, callersCopy.GetResourceVersion()) || (!expected.matches(s.identity) && !older(expected.version, s.version))) {
		_, s, err = k.readLive(ctx, k.target)
	}
	switch {
	case err != nil:
		return s, err
	case k.isOwner() && s.uid != k.ref.UID:
		return s, k.ownerReplaced(s.uid)
	case !k.isOwner() && !k.ours(s):
		return s, k.foreign(s)
	case !expected.matches(s.identity):
		return s, k.refuse(Changed, "it has been changed or replaced since it was read; read it again")
	default:
		return s, nil
	}
}

// checkIsOwner fails if the caller has passed another object with the owner's name. uid may be empty.
func (k *call) checkIsOwner(uid types.UID) error {
	if uid != "" && uid != k.ref.UID {
		return k.ownerReplaced(uid)
	}
	return nil
}

// maxSends is how often a write is sent to an object that keeps changing.
const maxSends = 10

// guardedWrite calls send with the observation from verifyOwned. The version in it is a precondition
// that the caller may not have asked for. If only that one fails, and the object is still the same
// one and still the owner's, guardedWrite sends the write again, with the new version.
func (k *call) guardedWrite(ctx context.Context, expected identity, callersCopy metav1.Object, send func(observation) error) error {
	s, err := k.verifyOwned(ctx, expected, callersCopy)
	if err != nil {
		return err
	}
	for sends := 1; ; sends++ {
		if err = send(s); !failedPrecondition(err) || expected.version != "" || sends == maxSends {
			return err
		}
		if sends == 1 {
			// Concurrent callers take turns from here on, or they would keep failing each other.
			end, err := k.guard.resends.take(ctx, k.name)
			if err != nil {
				return err
			}
			defer end()
		}
		_, now, readErr := k.readLive(ctx, k.target)
		switch {
		case apierrors.IsNotFound(readErr):
			return readErr
		case readErr == nil && k.isOwner() && now.uid != s.uid:
			return k.ownerReplaced(now.uid)
		case now.uid != s.uid, !k.isOwner() && !k.ours(now), now.version == s.version:
			return err
		}
		s = now
	}
}

// failedPrecondition reports whether err is a conflict, other than between field managers.
func failedPrecondition(err error) bool {
	_, fieldConflict := apierrors.StatusCause(err, "FieldManagerConflict")
	return apierrors.IsConflict(err) && !fieldConflict
}
