package ownership

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// checkMayCreate fails if the owner is in no state to get a new child.
func (k *call) checkMayCreate(ctx context.Context) error {
	if !k.finalizing {
		return k.checkOwner(ctx, false)
	}
	owner, s, err := k.readLive(ctx, k.owner)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return err
	case s.uid != k.ref.UID:
		return k.ownerDeleted()
	case s.terminating && slices.ContainsFunc(owner.GetFinalizers(), isCollectors):
		return k.refuse(Terminating, "the garbage collector is still at work on its owner's children, and would delete or orphan it too")
	default:
		return nil
	}
}

// isCollectors reports whether a finalizer is one that the garbage collector removes.
func isCollectors(finalizer string) bool {
	return finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
}

// checkOwner fails if the owner is seen to be deleted or replaced. With live, it asks the server.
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
	refusal := k.ownerDeleted()
	if k.verb != "adopt" {
		refusal.detail += "; a finalizer can create children through ForFinalizing"
	}
	return refusal
}

func (k *call) ownerDeleted() *Error {
	return k.refuse(OwnerGone, "its owner, %s %s (uid %s), has been deleted", k.ref.Kind, k.ref.Name, k.ref.UID)
}
