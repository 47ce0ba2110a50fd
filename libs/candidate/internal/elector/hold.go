package elector

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// A hold is what this process knows about a Lease that it has accepted, or has tried to accept.
// The zero value owns no Lease.
type hold struct {
	incarnation string
	// lease is the newest known version. The next write is conditional on it.
	lease *coordinationv1.Lease
	// renewTimes are the values that our writes may have left in the Lease: the last one that
	// the server acknowledged, and all that were sent since.
	renewTimes []*metav1.MicroTime
	// safeAt is the time from which no earlier holder can still be working.
	safeAt time.Time
	// predecessorTrace is the TraceAnnotation that the Lease had when it was accepted.
	predecessorTrace string
}

// owns reports whether this hold was the last to take or renew lease. The incarnation is not
// enough: a client-go process with the same name keeps our annotation, but changes renewTime.
func (h hold) owns(lease *coordinationv1.Lease) bool {
	return h.lease != nil && lease != nil && lease.UID == h.lease.UID &&
		v1alpha1.Holder(lease) == v1alpha1.Holder(h.lease) &&
		lease.Annotations[v1alpha1.IncarnationAnnotation] == h.incarnation &&
		slices.ContainsFunc(h.renewTimes, lease.Spec.RenewTime.Equal)
}

// sending records a write before it is sent, because it may be stored even if the request fails.
func (h *hold) sending(lease *coordinationv1.Lease) {
	h.renewTimes = append(slices.Clip(h.renewTimes), lease.Spec.RenewTime)
}

func (h *hold) acknowledged(stored *coordinationv1.Lease) {
	h.lease, h.renewTimes = stored, []*metav1.MicroTime{stored.Spec.RenewTime}
}

// mayAccept reports whether lease names this candidate, and no other process has accepted it
// under that name.
func (s State) mayAccept(lease *coordinationv1.Lease) bool {
	if lease == nil || v1alpha1.Holder(lease) != s.name {
		return false
	}
	// A third party's controller sets the holder without marking the Lease as an offer.
	_, offered := v1alpha1.Offer(lease)
	taken := strings.HasPrefix(lease.Annotations[v1alpha1.IncarnationAnnotation], s.name+"/")
	return offered || !taken || s.hold.owns(lease)
}

// holdForOffer returns the hold under which s.offer is accepted.
func (s State) holdForOffer(now time.Time) hold {
	// If we still own the Lease, our own work has stopped and there was no other holder since.
	h := s.hold
	if !h.owns(s.offer) {
		h = hold{incarnation: s.name + "/" + s.runID + strconv.Itoa(s.incarnations), lease: s.offer, safeAt: now}
		predecessor, _ := v1alpha1.Offer(s.offer)
		if predecessor != v1alpha1.PredecessorReleased && predecessor != v1alpha1.PredecessorExpired {
			h.safeAt = now.Add(max(s.timing.LeaseDuration, v1alpha1.Duration(s.offer)))
		}
	}
	h.predecessorTrace = s.offer.Annotations[v1alpha1.TraceAnnotation]
	return h
}

// acceptance returns the Lease to write in order to accept s.offer.
func (s State) acceptance(now time.Time) *coordinationv1.Lease {
	h := s.holdForOffer(now)
	next := s.renewal(s.offer, h.safeAt, now)
	delete(next.Annotations, v1alpha1.OfferAnnotation)
	delete(next.Annotations, v1alpha1.TraceAnnotation)
	delete(next.Annotations, v1alpha1.EndedAnnotation)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1alpha1.IncarnationAnnotation, h.incarnation)
	next.Spec.AcquireTime = ptr.To(metav1.NewMicroTime(now))
	return next
}

// renewal returns the Lease to write in order to renew lease. It keeps the resourceVersion, and
// also the UID, without which an update would recreate a deleted Lease.
func (s State) renewal(lease *coordinationv1.Lease, safeAt, now time.Time) *coordinationv1.Lease {
	next := lease.DeepCopy()
	next.Spec.RenewTime = v1alpha1.NextTime(now, next.Spec.RenewTime)
	// If we crash while waiting for a predecessor, the Lease must not expire before the wait ends.
	duration := max(s.timing.LeaseDuration, safeAt.Sub(now))
	next.Spec.LeaseDurationSeconds = ptr.To(int32(math.Ceil(duration.Seconds())))
	return next
}

// release returns the Lease to write in order to give it up.
func (h hold) release(now time.Time) *coordinationv1.Lease {
	next := h.lease.DeepCopy()
	next.Spec.HolderIdentity = ptr.To("")
	delete(next.Annotations, v1alpha1.IncarnationAnnotation)
	// A duration of one second lets the successor start at once. If we were still waiting for
	// our predecessor, the successor must wait too.
	if !now.Before(h.safeAt) {
		next.Spec.LeaseDurationSeconds = ptr.To[int32](1)
	}
	return next
}
