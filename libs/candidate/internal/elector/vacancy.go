package elector

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A Vacancy measures how long a Lease has needed a holder, as the election controller does: from when
// this process saw the holder's last write, and never from a time in the Lease.
type Vacancy struct {
	lease     *coordinationv1.Lease // nil if there is none
	renewedAt time.Time
}

// See records a version of the Lease, or nil if there is none. now must be from after it was read.
func (v *Vacancy) See(lease *coordinationv1.Lease, now time.Time) {
	if v.renewedAt.IsZero() || !sameRenewal(lease, v.lease) {
		v.renewedAt = now
	}
	v.lease = lease
}

func sameRenewal(a, b *coordinationv1.Lease) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.UID == b.UID && v1alpha1.Holder(a) == v1alpha1.Holder(b) && v1alpha1.Duration(a) == v1alpha1.Duration(b) && a.Spec.RenewTime.Equal(b.Spec.RenewTime)
}

// Length returns how long the Lease has needed a holder. It is negative while the Lease is unexpired.
func (v Vacancy) Length(now time.Time) time.Duration {
	if v.lease == nil || v1alpha1.Holder(v.lease) == "" {
		return now.Sub(v.renewedAt)
	}
	return now.Sub(v.renewedAt) - v1alpha1.Duration(v.lease)
}

// Offer returns the Lease to write in order to offer it to name. Length must be positive. The result
// keeps the UID and resourceVersion that were seen, so the write fails if the holder has renewed after
// all. They are empty if the Lease must be created.
func (v Vacancy) Offer(name, reason string, timing Timing, now time.Time) *coordinationv1.Lease {
	next, predecessor := &coordinationv1.Lease{}, v1alpha1.PredecessorUnknown
	if v.lease != nil {
		next = v.lease.DeepCopy()
		switch earlier, offered := v1alpha1.Offer(next); {
		case v1alpha1.Released(next):
			predecessor = v1alpha1.PredecessorReleased
		case offered:
			predecessor = earlier
		case v1alpha1.Holder(next) != "":
			predecessor = v1alpha1.PredecessorExpired
		}
		if v1alpha1.Holder(next) != name {
			next.Spec.LeaseTransitions = ptr.To(ptr.Deref(next.Spec.LeaseTransitions, 0) + 1)
		}
	}
	next.Spec.HolderIdentity, next.Spec.PreferredHolder, next.Spec.AcquireTime = &name, nil, nil
	next.Spec.RenewTime = v1alpha1.NextTime(now, next.Spec.RenewTime)
	next.Spec.LeaseDurationSeconds = ptr.To(int32(timing.CleanupTimeout() / time.Second))
	delete(next.Annotations, v1alpha1.IncarnationAnnotation)
	delete(next.Annotations, v1alpha1.PreferredHolderAnnotation)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1alpha1.ReasonAnnotation, name+": "+reason)
	v1alpha1.SetOffer(next, predecessor)
	return next
}
