package disaggregated

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/operators/disaggregated/internal/rollout"
)

// act takes each slice one step further. An error in one slice does not block the others. Some
// of the returned errors may be nil.
func (p *pass) act(ctx context.Context) (errs []error) {
	for _, slice := range slices.Sorted(maps.Keys(p.slices)) {
		if slice >= int(p.set.Spec.Slices) {
			errs = append(errs, p.remove(ctx, slice, func(child) bool { return true }))
		}
	}
	for slice := range int(p.set.Spec.Slices) {
		errs = append(errs, p.step(ctx, slice)...)
	}
	p.reportEnd()
	return append(errs, p.syncServices(ctx)...)
}

// planRevision returns the child's revision in the form that rollout.Plan takes: empty for the
// current revision.
func (c child) planRevision() string {
	switch {
	case c.current:
		return ""
	case c.legacy:
		return c.revision + "/legacy"
	default:
		return c.revision
	}
}

func (p *pass) step(ctx context.Context, slice int) (errs []error) {
	children := slices.Clone(p.slices[slice])
	now := make([]rollout.Child, len(children))
	for i, c := range children {
		now[i] = rollout.Child{Role: c.role, Revision: c.planRevision(), Replicas: c.replicas(), Ready: c.ready()}
	}
	plan := rollout.Plan(p.roles, now)
	drained := func(c child) bool {
		return !c.current && !slices.ContainsFunc(plan, func(next rollout.Child) bool { return next.Revision == c.planRevision() && next.Replicas > 0 })
	}

	// Give up no old replica for a revision that the API server would refuse.
	if slices.ContainsFunc(children, child.old) {
		if err := p.tryCreate(ctx, slice, plan[len(children):]); err != nil {
			return []error{err}
		}
	}
	// Delete and shrink first. If any of that fails, nothing may grow.
	if err := p.remove(ctx, slice, drained); err != nil {
		return []error{err}
	}
	for i, c := range children {
		if plan[i].Replicas < now[i].Replicas && !drained(c) {
			if err := p.updateChild(ctx, c, plan[i].Replicas); err != nil {
				return []error{err}
			}
		}
	}
	for i, next := range plan {
		if i >= len(children) {
			errs = append(errs, p.create(ctx, slice, next))
		} else if children[i].current && next.Replicas >= now[i].Replicas {
			errs = append(errs, p.updateChild(ctx, children[i], next.Replicas))
		}
	}
	return errs
}

func (p *pass) updateChild(ctx context.Context, c child, replicas int) error {
	next := c.DeepCopy()
	next.Spec.Replicas = new(int32(replicas))
	if c.current {
		configure(next, p.set, p.role(c.role), c.position)
	}
	if equality.Semantic.DeepEqual(next, c.LeaderWorkerSet) {
		return nil
	}
	// The plan holds only for the child as it was observed. Another operator may have taken later steps.
	if err := p.client.Patch(ctx, next, client.MergeFromWithOptions(c.LeaderWorkerSet, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	log.FromContext(ctx).Info("changed", "child", c.Name, "replicas", replicas, "was", c.replicas())
	if replicas != c.replicas() {
		p.reportStep(c, "ScaledChild", "Scaled %s from %d to %d replicas.", c.Name, c.replicas(), replicas)
	}
	// Nobody else has written meanwhile, so a change to the template is a webhook's.
	mutated := c.current && !sameTemplate(next, c.LeaderWorkerSet) && p.unedited(c)
	*c.LeaderWorkerSet = *next
	if mutated {
		return p.acceptTemplate(ctx, c)
	}
	return nil
}

func (p *pass) remove(ctx context.Context, slice int, shouldDelete func(child) bool) error {
	var errs []error
	p.slices[slice] = slices.DeleteFunc(p.slices[slice], func(c child) bool {
		if !shouldDelete(c) {
			return false
		}
		err := client.IgnoreNotFound(p.client.Delete(ctx, c.LeaderWorkerSet, client.Preconditions{ResourceVersion: &c.ResourceVersion}))
		if errs = append(errs, err); err == nil {
			log.FromContext(ctx).Info("deleted", "child", c.Name)
			p.reportStep(c, "DeletedChild", "Deleted %s.", c.Name)
		}
		return err == nil
	})
	return errors.Join(errs...)
}

// syncServices gives each child its Service, and deletes the Services whose child is gone.
func (p *pass) syncServices(ctx context.Context) (errs []error) {
	unused := maps.Clone(p.services)
	for _, slice := range slices.Sorted(maps.Keys(p.slices)) {
		for _, c := range p.slices[slice] {
			name := c.Name + ServiceSuffix
			delete(unused, name)
			errs = append(errs, p.ensureService(ctx, name, c))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		if _, ok := parseName(p.set.Name, name); ok && strings.HasSuffix(name, ServiceSuffix) {
			errs = append(errs, client.IgnoreNotFound(p.client.Delete(ctx, unused[name])))
		}
	}
	return errs
}

func (p *pass) ensureService(ctx context.Context, name string, c child) error {
	existing := p.services[name]
	if existing == nil {
		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.set.Namespace, Name: name}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}
		configureService(service, p.set.Name, c)
		return p.client.Create(ctx, service)
	}
	next := existing.DeepCopy()
	if configureService(next, p.set.Name, c); equality.Semantic.DeepEqual(next, existing) {
		return nil
	}
	return p.client.Patch(ctx, next, client.MergeFrom(existing))
}
