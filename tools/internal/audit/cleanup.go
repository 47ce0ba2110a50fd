package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

// cleanUp deletes all that the audit has created, and all that depends on it. It does not rely on
// the garbage collector or the namespace controller, which a bare API server lacks.
func (a *auditor) cleanUp(ctx context.Context) error {
	a.Log.InfoContext(ctx, "cleaning up", "namespace", a.cluster.namespace)
	// The namespace goes last, because an owner's finalizer may need to create something in it.
	err := a.emptyNamespace(ctx)
	if a.Namespace == "" {
		err = errors.Join(err, a.deleteNamespace(ctx))
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	if a.Namespace == "" {
		return fmt.Errorf("the clean-up did not finish: %w\nto finish it: kubectl delete namespace %s", err, a.cluster.namespace)
	}
	var left []string
	for _, r := range a.remaining(a.created()) {
		left = append(left, a.cluster.resourceOf(r).GroupResource().String()+"/"+r.GetName())
	}
	return fmt.Errorf("the clean-up did not finish: %w\nto finish it: kubectl delete --ignore-not-found -n %s %s", err, a.Namespace, strings.Join(left, " "))
}

// created returns the records of what the audit has created in the namespace.
func (a *auditor) created() []*record {
	return slices.DeleteFunc(slices.Clone(a.seen.records), func(r *record) bool { return !r.madeByAudit() || !a.cluster.resourceOf(r.first()).namespaced })
}

func (a *auditor) emptyNamespace(ctx context.Context) error {
	// If the last create was interrupted or got no reply, it may still have taken effect.
	last, err := a.cluster.holder(ctx, a.lastCreate)
	if err != nil {
		return err
	}
	a.seen.drain()
	if last != nil && slices.Contains(managersOf(last), fieldManager) {
		a.seen.add(watch.Added, last)
	}
	// An audit that lost the anchor's name to another one has seen that audit's objects too.
	if !slices.ContainsFunc(a.created(), func(r *record) bool { return r.first().GetAnnotations()[marker] == a.id }) {
		return nil
	}
	// Delete the owner before the rest, because its finalizer may need the supporting objects.
	owners := slices.DeleteFunc(a.created(), func(r *record) bool {
		return slices.ContainsFunc(a.Manifest.supporting, func(o *object) bool { return sameName(o, r.first()) })
	})
	if err := a.sweep(ctx, owners, math.MaxInt); err != nil {
		return err
	}
	return a.sweep(ctx, a.created(), math.MaxInt)
}

// deleteNamespace does not wait for the namespace to go.
func (a *auditor) deleteNamespace(ctx context.Context) error {
	namespace, err := a.cluster.holder(ctx, a.newNamespace())
	if namespace == nil || namespace.GetAnnotations()[marker] != a.id {
		return err
	}
	return a.cluster.delete(ctx, namespace)
}

// sweep removes objects, and then their dependents down to a depth. It goes from the top, so that
// nothing is left to create an object again.
func (a *auditor) sweep(ctx context.Context, records []*record, depth int) error {
	for swept := []*record{}; len(records) > 0 && depth >= 0; depth-- {
		if err := a.remove(ctx, a.remaining(records)); err != nil {
			return err
		}
		a.seen.drain()
		swept = append(swept, records...)
		records = slices.DeleteFunc(a.seen.dependents(records...), func(r *record) bool { return slices.Contains(swept, r) })
	}
	return nil
}

func (a *auditor) remaining(records []*record) (objects []*object) {
	for _, r := range records {
		if !r.gone && !a.removed[r.uid()] {
			objects = append(objects, r.last())
		}
	}
	return objects
}

// remove deletes objects and waits until they are gone. After the timeout it removes their finalizers.
func (a *auditor) remove(ctx context.Context, objects []*object) error {
	var deleted []*object
	for _, o := range objects {
		switch err := a.cluster.delete(ctx, o); {
		case apierrors.IsForbidden(err) && a.seen.byUID[o.GetUID()] != nil && !a.seen.byUID[o.GetUID()].madeByAudit():
			a.Log.DebugContext(ctx, "leaving a dependent to the garbage collector", "error", err)
		case err != nil:
			return err
		default:
			deleted = append(deleted, o)
		}
	}
	stuck, err := a.awaitGone(ctx, deleted)
	if err != nil {
		return err
	}
	for _, o := range stuck {
		a.Log.WarnContext(ctx, "removing finalizers that have held an object for too long", "object", describe(o), "finalizers", strings.Join(o.GetFinalizers(), " "))
		if err := a.cluster.removeFinalizers(ctx, o); err != nil {
			return err
		}
	}
	if stuck, err = a.awaitGone(ctx, stuck); len(stuck) > 0 {
		return fmt.Errorf("waiting for the deletion of %s: %w", describeAll(stuck), context.DeadlineExceeded)
	}
	return err
}

// awaitGone returns the objects that still exist after the timeout. It reads them, because the
// clean-up must also work when a watch has failed.
func (a *auditor) awaitGone(ctx context.Context, objects []*object) ([]*object, error) {
	for deadline := time.Now().Add(a.Timeout); ; {
		var left []*object
		for _, o := range objects {
			now, err := a.cluster.current(ctx, o)
			if err != nil {
				return nil, err
			}
			if a.removed[o.GetUID()] = now == nil; now != nil {
				left = append(left, now)
			}
		}
		if objects = left; len(left) == 0 || time.Now().After(deadline) {
			return left, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
			a.seen.drain()
		}
	}
}
