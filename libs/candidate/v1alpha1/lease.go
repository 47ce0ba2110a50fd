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
	// These two replace spec.strategy and spec.preferredHolder, which an API server drops unless its
	// CoordinatedLeaderElection gate is on.
	StrategyAnnotation        = "tenure.example.com/strategy"
	PreferredHolderAnnotation = "tenure.example.com/preferred-holder"
	// ReasonAnnotation is "HOLDER: why it was chosen".
	ReasonAnnotation = "tenure.example.com/reason"
	// OfferAnnotation is "PREDECESSOR RENEWTIME": see [Offer].
	OfferAnnotation = "tenure.example.com/offer"
	// IncarnationAnnotation is "HOLDER/RANDOM", and identifies the process that accepted the Lease.
	IncarnationAnnotation = "tenure.example.com/incarnation"
	// TraceAnnotation is the W3C traceparent of the term that last released the Lease. The next
	// term's span links to it.
	TraceAnnotation = "tenure.example.com/trace"
	// EndedAnnotation says why the holder released the Lease: "shutdown", "preferred", "finished",
	// "failed" or "unready". Earlier releases do not write it.
	EndedAnnotation = "tenure.example.com/ended"
)

// StrategyOf returns the strategy that a Lease records.
func StrategyOf(lease *coordinationv1.Lease) Strategy {
	return cmp.Or(Strategy(ptr.Deref(lease.Spec.Strategy, "")), Strategy(lease.Annotations[StrategyAnnotation]))
}

// PreferredHolder returns the candidate to which the holder is asked to hand over, or "".
func PreferredHolder(lease *coordinationv1.Lease) string {
	return cmp.Or(ptr.Deref(lease.Spec.PreferredHolder, ""), lease.Annotations[PreferredHolderAnnotation])
}

// Holder returns the identity in a Lease, or "".
func Holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// Duration returns how long a Lease lasts after it was last seen to be renewed.
func Duration(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
}

// Released reports whether a successor can start at once: the holder stopped its work and gave the
// Lease up, and was no longer waiting for an earlier holder. A released Lease looks as it does with
// client-go: no holder, and a duration of one second. The incarnation must be gone too, because a
// delayed client-go process can write that same release over whoever holds the Lease by then, and
// it keeps the annotations.
func Released(lease *coordinationv1.Lease) bool {
	return Holder(lease) == "" && Duration(lease) == time.Second && lease.Annotations[IncarnationAnnotation] == ""
}

// A Predecessor says what is known about how a Lease's previous holder ended.
type Predecessor string

// A new holder can start at once if its predecessor released the Lease or let it expire. Otherwise
// it waits for one Lease duration.
const (
	PredecessorReleased Predecessor = "released"
	PredecessorExpired  Predecessor = "expired"
	PredecessorUnknown  Predecessor = "unknown"
)

// Offer reports whether the Lease's holder has been chosen but has not accepted yet, which means
// that it is not working. The annotation is valid only while the Lease has the renewTime that it
// names, because client-go keeps annotations when it takes over a Lease.
func Offer(lease *coordinationv1.Lease) (Predecessor, bool) {
	predecessor, at, _ := strings.Cut(lease.Annotations[OfferAnnotation], " ")
	if lease.Spec.RenewTime == nil || at != lease.Spec.RenewTime.UTC().Format(metav1.RFC3339Micro) {
		return PredecessorUnknown, false
	}
	return Predecessor(predecessor), true
}

// SetOffer marks a Lease as an offer. Set its holder and renewTime first.
func SetOffer(lease *coordinationv1.Lease, predecessor Predecessor) {
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, OfferAnnotation, string(predecessor)+" "+lease.Spec.RenewTime.UTC().Format(metav1.RFC3339Micro))
}

// NextTime returns the timestamp to write over earlier ones, which may be nil. That is now, or just
// after the latest of them if that is later. So even with a wrong clock, every write moves the
// timestamp forward.
func NextTime(now time.Time, earlier ...*metav1.MicroTime) *metav1.MicroTime {
	next := now.Truncate(time.Microsecond)
	for _, t := range earlier {
		if t != nil && !next.After(t.Time) {
			next = t.Add(time.Microsecond)
		}
	}
	return &metav1.MicroTime{Time: next}
}
