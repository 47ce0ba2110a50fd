package v1alpha1

import (
	"cmp"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The annotations of a Lease.
const (
	// These two stand in for the fields that a default API server drops.
	StrategyAnnotation        = "tenure.example.com/strategy"
	PreferredHolderAnnotation = "tenure.example.com/preferred-holder"
	// ReasonAnnotation is "HOLDER: why it was chosen".
	ReasonAnnotation = "tenure.example.com/reason"
	// OfferAnnotation is "PREDECESSOR RENEWTIME": see [Offer].
	OfferAnnotation = "tenure.example.com/offer"
	// IncarnationAnnotation is "HOLDER/RANDOM": the one process that has accepted.
	IncarnationAnnotation = "tenure.example.com/incarnation"
	// TraceAnnotation is the W3C traceparent of the term that last released the Lease, for the
	// next to link to.
	TraceAnnotation = "tenure.example.com/trace"
)

// StrategyOf returns the strategy that a Lease records.
func StrategyOf(lease *coordinationv1.Lease) Strategy {
	return cmp.Or(Strategy(ptr.Deref(lease.Spec.Strategy, "")), Strategy(lease.Annotations[StrategyAnnotation]))
}

// PreferredHolder returns who the holder is asked to make way for, or "".
func PreferredHolder(lease *coordinationv1.Lease) string {
	return cmp.Or(ptr.Deref(lease.Spec.PreferredHolder, ""), lease.Annotations[PreferredHolderAnnotation])
}

// Holder returns the identity in a Lease, or "".
func Holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// Duration returns how long a Lease lasts after it was last seen to be renewed.
func Duration(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
}

// Released reports whether a Lease was given up by a holder that had stopped, and knew of
// no earlier one at work. The sign is client-go's: no holder, and a duration of one second.
// A late client-go process writes that over whoever holds the Lease by then, but it leaves
// that holder's incarnation.
func Released(lease *coordinationv1.Lease) bool {
	return Holder(lease) == "" && Duration(lease) == time.Second && lease.Annotations[IncarnationAnnotation] == ""
}

// A Predecessor is what is known of a Lease's earlier holders.
type Predecessor string

// After the first two, a new holder can start at once.
const (
	PredecessorReleased Predecessor = "released"
	PredecessorExpired  Predecessor = "expired"
	PredecessorUnknown  Predecessor = "unknown"
)

// Offer reports whether a Lease's holder has been chosen and has not yet accepted, so that
// nobody works under it. The annotation counts only with the renewTime that it names:
// client-go keeps annotations when it takes a Lease.
func Offer(lease *coordinationv1.Lease) (Predecessor, bool) {
	predecessor, at, _ := strings.Cut(lease.Annotations[OfferAnnotation], " ")
	if lease.Spec.RenewTime == nil || at != lease.Spec.RenewTime.UTC().Format(metav1.RFC3339Micro) {
		return PredecessorUnknown, false
	}
	return Predecessor(predecessor), true
}

// SetOffer marks a Lease whose holder and renewTime have just been set.
func SetOffer(lease *coordinationv1.Lease, predecessor Predecessor) {
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, OfferAnnotation, string(predecessor)+" "+lease.Spec.RenewTime.UTC().Format(metav1.RFC3339Micro))
}

// NextTime returns the time to write in place of earlier ones, which may be nil: now, or just
// after the latest of them if that is later. So a wrong clock cannot make a write look
// like none, or like an older one.
func NextTime(now time.Time, earlier ...*metav1.MicroTime) *metav1.MicroTime {
	next := now.Truncate(time.Microsecond)
	for _, t := range earlier {
		if t != nil && !next.After(t.Time) {
			next = t.Add(time.Microsecond)
		}
	}
	return &metav1.MicroTime{Time: next}
}
