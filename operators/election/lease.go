package election

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

const (
	scope = "github.com/tenure/tenure/operators/election"
	// minNativeOffer is how long client-go may need to notice that it was chosen: it polls, by
	// default at intervals of up to 4.4 s.
	minNativeOffer = 5 * time.Second
)

var (
	tracer    = otel.Tracer(scope)
	writes, _ = otel.Meter(scope).Int64Counter("tenure.elections.writes", metric.WithDescription("The election controller's writes, by action."))
)

func countWrite(ctx context.Context, action string) {
	writes.Add(ctx, 1, metric.WithAttributes(attribute.String("action", action)))
}

// probeLeaseFields finds out whether the server stores a Lease's strategy and preferredHolder
// fields. It does so only if its CoordinatedLeaderElection gate is on.
func (c *controller) probeLeaseFields(ctx context.Context) error {
	lease, err := c.kube.CoordinationV1().Leases(cmp.Or(c.Namespace, metav1.NamespaceDefault)).Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}, Spec: coordinationv1.LeaseSpec{Strategy: ptr.To(coordinationv1.OldestEmulationVersion)},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	c.serverStoresFields.Store(err == nil && lease.Spec.Strategy != nil)
	return err
}

func (r *round) applyOutcome(ctx context.Context, out ballot.Outcome) (err error) {
	ctx, span := tracer.Start(ctx, "election.step", trace.WithAttributes(
		attribute.Stringer("key", r.name), attribute.String("holder", r.record.holder), attribute.StringSlice("pinged", out.Ping)))
	defer span.End()
	if out.Write != nil {
		err = r.write(ctx, *out.Write)
	}
	if err = errors.Join(err, r.pingAll(ctx, func(e entry) bool { return slices.Contains(out.Ping, e.GetName()) })); err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}

func (r *round) write(ctx context.Context, w ballot.Write) (err error) {
	leases, next := r.kube.CoordinationV1().Leases(r.name.Namespace), r.leaseToWrite(w)
	var written *coordinationv1.Lease
	if r.current == nil {
		written, err = leases.Create(ctx, next, metav1.CreateOptions{})
	} else {
		written, err = leases.Update(ctx, next, metav1.UpdateOptions{})
	}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		trace.SpanFromContext(ctx).AddEvent("guard.refused", trace.WithAttributes(attribute.Stringer("key", r.name), attribute.String("held_by", r.record.holder)))
		return nil // The other change's watch event will trigger the next step.
	case apierrors.IsForbidden(err):
		// A role or an admission policy will refuse the next attempt too, so report it only once.
		if r.refusedAt.IsZero() {
			r.warn(ctx, r.eventObject(), "LeaseForbidden", err.Error())
		}
		trace.SpanFromContext(ctx).SetStatus(codes.Error, err.Error())
		r.refusedAt = time.Now()
		return nil
	case err != nil:
		return err
	}
	r.refusedAt = time.Time{}
	if r.current != nil && written.ResourceVersion != r.current.ResourceVersion {
		r.replacedVersion = r.current.ResourceVersion
	}
	if v1alpha1.StrategyOf(written) != w.Strategy || v1alpha1.PreferredHolder(written) != w.Preferred {
		r.serverStoresFields.Store(false)
		return errors.New("the API server no longer stores the Lease's strategy and preferredHolder fields; annotations are used from now on")
	}

	action, facts := "record", []attribute.KeyValue{attribute.String("strategy", string(w.Strategy))}
	if w.Elect != nil {
		action, facts = "elect", append(facts, attribute.String("elected", w.Elect.Name), attribute.String("reason", w.Reason))
		r.Logger.InfoContext(ctx, "elected", "lease", r.name.String(), "holder", w.Elect.Name, "predecessor", w.Predecessor, "reason", w.Reason)
		r.traceLosingCandidates(ctx, w.Elect.Name)
	} else if w.Preferred != "" {
		action, facts = "prefer", append(facts, attribute.String("preferred", w.Preferred))
		r.Logger.InfoContext(ctx, "preferred", "lease", r.name.String(), "holder", r.record.holder, "preferred", w.Preferred)
	}
	trace.SpanFromContext(ctx).SetAttributes(facts...)
	countWrite(ctx, action)
	return nil
}

func (r *round) traceLosingCandidates(ctx context.Context, elected string) {
	for _, e := range r.entries {
		reason := "outranked"
		if !r.historyOf(e).pingedAt.IsZero() && time.Since(r.historyOf(e).pingedAt) >= r.Window {
			reason = "silent"
		}
		if e.GetName() != elected {
			trace.SpanFromContext(ctx).AddEvent("candidate.refused", trace.WithAttributes(
				attribute.String("holder", e.GetName()), attribute.String("held_by", elected), attribute.String("reason", reason)))
		}
	}
}

// leaseToWrite returns the Lease to write. It keeps the UID and resourceVersion that the decision
// was based on.
func (r *round) leaseToWrite(w ballot.Write) *coordinationv1.Lease {
	lease := r.current.DeepCopy()
	if lease == nil {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: r.name.Namespace, Name: r.name.Name}}
	}
	annotate := func(key, value string) {
		if delete(lease.Annotations, key); value != "" {
			metav1.SetMetaDataAnnotation(&lease.ObjectMeta, key, value)
		}
	}
	lease.Spec.Strategy, lease.Spec.PreferredHolder = nil, nil
	if r.serverStoresFields.Load() {
		lease.Spec.Strategy = new(coordinationv1.CoordinatedLeaseStrategy(w.Strategy))
		if w.Preferred != "" {
			lease.Spec.PreferredHolder = &w.Preferred
		}
		annotate(v1alpha1.StrategyAnnotation, "")
		annotate(v1alpha1.PreferredHolderAnnotation, "")
	} else {
		annotate(v1alpha1.StrategyAnnotation, string(w.Strategy))
		annotate(v1alpha1.PreferredHolderAnnotation, w.Preferred)
	}
	if w.Elect == nil {
		return lease
	}

	if v1alpha1.Holder(lease) != w.Elect.Name && r.current != nil {
		lease.Spec.LeaseTransitions = new(ptr.Deref(lease.Spec.LeaseTransitions, 0) + 1)
	}
	// In an offer, the Lease's duration is the time that the candidate has to accept. When it
	// accepts, the candidate writes its own duration.
	offer := r.Window
	if w.Elect.Native {
		offer = max(offer, minNativeOffer)
	}
	lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = &w.Elect.Name, new(int32((offer+time.Second-1)/time.Second))
	lease.Spec.RenewTime, lease.Spec.AcquireTime = v1alpha1.NextTime(time.Now(), lease.Spec.RenewTime), nil
	annotate(v1alpha1.ReasonAnnotation, w.Elect.Name+": "+w.Reason)
	annotate(v1alpha1.IncarnationAnnotation, "")
	annotate(v1alpha1.OfferAnnotation, "")
	annotate(v1alpha1.EndedAnnotation, "")
	if w.Elect.Native {
		lease.Spec.AcquireTime = lease.Spec.RenewTime
	} else {
		v1alpha1.SetOffer(lease, w.Predecessor)
	}
	return lease
}
