package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/holders"
)

const (
	tenuresPerLease = 200
	// deletedLeasesLast is how long the lane of a deleted Lease stays.
	deletedLeasesLast = time.Hour
)

// A leaseBook has the tenures of each Lease, by "namespace/name". Kubernetes keeps no history, so it begins with the
// present holders. It has no clock and makes no request.
type leaseBook map[string]*leasePage

type leasePage struct {
	tenures  []holders.Tenure
	refusals []refusal

	identity  string // of the current tenure; empty if there is none
	renewTime time.Time
	// seenAt is when renewTime was seen to change, or else when it was first read.
	seenAt    time.Time
	duration  time.Duration
	deletedAt time.Time
}

// identityOf tells apart the tenures of a Lease, which may be nil. One that has only been offered has no holder yet.
func identityOf(lease *coordinationv1.Lease) string {
	if lease == nil || v1alpha1.Holder(lease) == "" {
		return ""
	}
	if _, offered := v1alpha1.Offer(lease); offered {
		return ""
	}
	return fmt.Sprint(lease.UID, v1alpha1.Holder(lease), lease.Spec.AcquireTime, lease.Annotations[v1alpha1.IncarnationAnnotation])
}

// observe takes a new state of a Lease, which is nil if it was deleted. listed means that it comes from a
// read, so that it may have changed at any time since asOf.
func (b leaseBook) observe(key string, lease *coordinationv1.Lease, listed bool, asOf, now time.Time, candidates func(*coordinationv1.Lease) []string) {
	p := cmp.Or(b[key], &leasePage{})
	b[key], p.deletedAt = p, time.Time{}
	if identity := identityOf(lease); identity != p.identity {
		p.end(lease, listed, asOf, now)
		if p.identity = identity; identity != "" {
			p.begin(lease, listed, now)
		}
		if identity != "" && !listed {
			p.notePassedOver(v1alpha1.Holder(lease), candidates(lease), now)
		}
	}
	if lease == nil {
		p.deletedAt = now
		for key, other := range b {
			if !other.deletedAt.IsZero() && now.Sub(other.deletedAt) > deletedLeasesLast {
				delete(b, key)
			}
		}
	} else if renewed := lease.Spec.RenewTime; p.identity != "" && renewed != nil && !renewed.Time.Equal(p.renewTime) {
		p.renewTime, p.seenAt, p.duration = renewed.Time, now, v1alpha1.Duration(lease)
		if p.current().HeldUntil = now; listed && renewed.Time.Before(now) {
			// Go by the holder's clock, so that a Lease that was abandoned long ago does not seem to be held.
			p.current().HeldUntil, p.seenAt = renewed.Time, renewed.Time
		}
	}
}

func (p *leasePage) current() *holders.Tenure { return &p.tenures[len(p.tenures)-1] }

func (p *leasePage) begin(lease *coordinationv1.Lease, listed bool, now time.Time) {
	t := holders.Tenure{Holder: v1alpha1.Holder(lease), Start: now, HeldUntil: now}
	if acquired := lease.Spec.AcquireTime; listed && acquired != nil {
		t.Start = acquired.Local()
	} else if listed {
		t.Start = time.Time{}
	} else if lease.Annotations[v1alpha1.IncarnationAnnotation] != "" {
		// A term's token is the version of the write that accepted the Lease, which is this one.
		version, _ := strconv.ParseInt(lease.ResourceVersion, 10, 64)
		t.Token = claim.Token(version)
	}
	p.tenures, p.renewTime, p.seenAt = append(p.tenures[max(len(p.tenures)+1-tenuresPerLease, 0):], t), time.Time{}, now
}

// end ends the current tenure, if there is one. next is what has replaced it.
func (p *leasePage) end(next *coordinationv1.Lease, listed bool, asOf, now time.Time) {
	if p.identity == "" {
		return
	}
	t := p.current()
	switch t.End = now; {
	case listed:
		t.HeldUntil = p.heldUntil(asOf)
	case next == nil:
		t.Ended = "deleted"
	case v1alpha1.Holder(next) == "":
		t.HeldUntil, t.Ended = now, cmp.Or(next.Annotations[v1alpha1.EndedAnnotation], "released")
		if traceparent := strings.Split(next.Annotations[v1alpha1.TraceAnnotation], "-"); len(traceparent) == 4 {
			t.TraceID = traceparent[1]
		}
	case now.Sub(p.seenAt) >= p.duration*9/10:
		t.Ended = "expired"
	default:
		t.Ended = "overwritten"
	}
	p.identity = ""
}

func (p *leasePage) notePassedOver(holder string, candidates []string, now time.Time) {
	if others := slices.DeleteFunc(candidates, func(name string) bool { return name == holder }); len(others) > 0 {
		p.refusals = appendRefusal(p.refusals, refusal{now, fmt.Sprintf("%s was chosen over %s.", holder, strings.Join(others[:min(len(others), 5)], ", "))})
	}
}

// heldUntil is asOf, unless the current holder had by then been silent for three fifths of the Lease's duration.
func (p *leasePage) heldUntil(asOf time.Time) time.Time {
	if p.duration == 0 || asOf.Sub(p.seenAt) < p.duration*3/5 {
		return asOf
	}
	return p.current().HeldUntil
}

// upTo returns a copy of the last n tenures, as they were at asOf.
func (p *leasePage) upTo(asOf time.Time, n int) []holders.Tenure {
	tenures := slices.Clone(p.tenures[max(len(p.tenures)-n, 0):])
	if p.identity != "" {
		tenures[len(tenures)-1].HeldUntil = p.heldUntil(asOf)
	}
	return tenures
}

// endThoseGone handles the Leases that were deleted while nothing watched.
func (b leaseBook) endThoseGone(exists func(key string) bool, asOf, now time.Time) {
	for key, p := range b {
		if !exists(key) && p.deletedAt.IsZero() {
			p.end(nil, true, asOf, now)
			p.deletedAt = now
		}
	}
}

func (k *kubernetesSource) tenures(key string) []holders.Tenure {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.leases[key]; p != nil {
		return p.upTo(k.asOf, tenuresPerLease)
	}
	return nil
}
