package disaggregated

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/ownership"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

const (
	// countsInterval is the least time between status writes in which only the counts have changed.
	countsInterval = 2 * time.Second
	// How soon to requeue after a conflict, and while another object has a child's name. Normally a
	// watch event triggers a reconcile sooner. These cover an event that is missed during a
	// reconnect.
	requeueAfterRace, requeueWhileHeld = 5 * time.Second, 10 * time.Minute
	// requeueWhileUnsupported is how soon to look again whether LeaderWorkerSet has been upgraded.
	requeueWhileUnsupported = time.Minute
)

var tracer = otel.Tracer("github.com/tenure/tenure/operators/disaggregated")

type reconciler struct {
	getSet  func(context.Context, client.ObjectKey, *v1alpha1.DisaggregatedSet) error
	orphans orphanFinder
	guard   *ownership.Guard
	events  events.EventRecorder

	statusWritten sync.Map // the time of the last status write, by the set's key
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (result reconcile.Result, err error) {
	set := &v1alpha1.DisaggregatedSet{}
	if err := r.getSet(ctx, req.NamespacedName, set); err != nil || set.DeletionTimestamp != nil {
		r.statusWritten.Delete(req.NamespacedName)
		return result, client.IgnoreNotFound(err)
	}
	// In a coordinated election, ctx carries the term's span, which can last for weeks. Link to
	// that span instead of making it the parent.
	var term trace.Link
	if candidate.TermFrom(ctx) != nil {
		term, ctx = trace.LinkFromContext(ctx), trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	}
	ctx, span := tracer.Start(ctx, "disaggregatedset.reconcile", trace.WithLinks(term), trace.WithAttributes(
		attribute.Stringer("key", req.NamespacedName), attribute.String("owner_uid", string(set.UID)), attribute.Int64("generation", set.Generation)))
	defer span.End()
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("trace_id", span.SpanContext().TraceID()))
	if result, err = r.reconcile(ctx, set); err != nil {
		span.SetStatus(codes.Error, err.Error())
	} else {
		log.FromContext(ctx).V(1).Info("reconciled", "again_after", result.RequeueAfter)
	}
	return result, err
}

func (r *reconciler) reconcile(ctx context.Context, set *v1alpha1.DisaggregatedSet) (reconcile.Result, error) {
	// Read the set again through the guard, so that it includes our own last status write.
	c := r.guard.For(set)
	if err := c.Get(ctx, client.ObjectKeyFromObject(set), set); err != nil || set.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p, err := observe(ctx, c, r.events, set)
	if err != nil {
		return requeueIfRace(err)
	}
	// Look for orphans after observe, so that a child that loses its controller meanwhile is not
	// missed by both.
	orphans, err := r.orphans.find(ctx, set)
	if err != nil {
		return reconcile.Result{}, err
	}
	var o outcome
	if len(orphans) > 0 {
		// Take no step: a plan that left out the orphans would break the limits of a rolling update.
		o = sortErrors(p.adopt(ctx, orphans))
		o.raced = true
	} else {
		o = sortErrors(append(p.act(ctx), checkRoleNames(set.Spec.Roles), p.checkTemplates(ctx)))
	}
	t := o.worst()
	if o.raced && t.reason != writeFailed {
		return reconcile.Result{RequeueAfter: requeueAfterRace}, nil // This pass saw outdated objects, so it writes no status.
	}
	wait, err := r.writeStatus(ctx, p, t)
	switch {
	case t.reason == writeFailed:
		return reconcile.Result{}, errors.Join(o.byReason[writeFailed]...)
	case err != nil:
		return requeueIfRace(client.IgnoreNotFound(err))
	case wait == 0 && t.reason == unsupportedField:
		wait = requeueWhileUnsupported
	case wait == 0 && t.reason == nameHeld:
		wait = requeueWhileHeld
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

func requeueIfRace(err error) (reconcile.Result, error) {
	if isRace(err) {
		return reconcile.Result{RequeueAfter: requeueAfterRace}, nil
	}
	return reconcile.Result{}, err
}

// writeStatus writes the status if it has changed. If the write should wait, it returns for how
// long.
func (r *reconciler) writeStatus(ctx context.Context, p *pass, t problem) (wait time.Duration, err error) {
	set, key := p.set.DeepCopy(), client.ObjectKeyFromObject(p.set)
	if set.Status = p.status(t); equality.Semantic.DeepEqual(set.Status, p.set.Status) {
		return 0, nil
	}
	if written, ok := r.statusWritten.Load(key); ok && equality.Semantic.DeepEqual(set.Status.Conditions, p.set.Status.Conditions) {
		if wait := countsInterval - time.Since(written.(time.Time)); wait > 0 {
			return wait, nil
		}
	}
	// The update carries the set's UID and version, so it cannot change a later set of the same name.
	if err := p.client.Status().Update(ctx, set); err != nil {
		return 0, err
	}
	r.statusWritten.Store(key, time.Now())
	if was := meta.FindStatusCondition(p.set.Status.Conditions, v1alpha1.Degraded); t.reason != "" && (was == nil || was.Message != t.message) {
		r.events.Eventf(set, nil, corev1.EventTypeWarning, t.reason, "Reconcile", "%s", t.message)
	}
	return 0, nil
}
