package election

import (
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

// A history records when this process saw things change in one election.
type history struct {
	record    holderRecord
	renewedAt time.Time
	// replacedVersion is the resourceVersion of the Lease that our last write replaced.
	replacedVersion string
	// refusedAt is when the API server last forbade a write of the Lease. It is zero once a write
	// has succeeded.
	refusedAt time.Time

	candidates map[types.UID]*candidateHistory
	terms      termHistory
	reported   map[string]bool // the warnings that were logged at the last step, so as not to repeat them
}

// A holderRecord is the part of a Lease that its holder changes. It leaves out the preferred
// holder, so that the controller's own write of that does not count as a renewal.
type holderRecord struct {
	uid      types.UID
	holder   string
	renewed  int64
	duration time.Duration
}

type candidateHistory struct {
	renewed int64
	// When the candidate was first seen, when it was last seen to renew, and when it was sent a
	// ping that is still unanswered. Each is zero if that has not happened.
	firstSeenAt, heardAt, pingedAt time.Time
	// pingFailed means that the ping could not be written. The candidate's window to answer still
	// counts from the first attempt.
	pingFailed bool

	// The candidate ranks last until stuckUntil. stuckFor doubles with each offer that it ignores.
	stuckFor   time.Duration
	stuckUntil time.Time
}

func unixMicro(t *metav1.MicroTime) int64 {
	if t == nil {
		return 0
	}
	return t.UnixMicro()
}

func age(now, then time.Time) time.Duration {
	if then.IsZero() {
		return ballot.Never
	}
	return now.Sub(then)
}

// observe records the changes since the last step. Read the clock for now after reading lease and
// entries, so that no change seems older than it is.
func (h *history) observe(lease *coordinationv1.Lease, entries []entry, now time.Time) {
	var r holderRecord
	if lease != nil {
		r = holderRecord{lease.UID, v1alpha1.Holder(lease), unixMicro(lease.Spec.RenewTime), v1alpha1.Duration(lease)}
	}
	if r != h.record {
		h.record, h.renewedAt = r, now
	}
	h.terms.observe(lease, h.renewedAt, entries, now)
	maps.DeleteFunc(h.candidates, func(uid types.UID, _ *candidateHistory) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return e.GetUID() == uid })
	})
	for _, e := range entries {
		if c := h.candidates[e.GetUID()]; c == nil {
			h.candidates[e.GetUID()] = &candidateHistory{renewed: unixMicro(e.RenewTime), firstSeenAt: now}
		} else if c.renewed != unixMicro(e.RenewTime) {
			c.renewed, c.heardAt, c.pingedAt, c.pingFailed = unixMicro(e.RenewTime), now, time.Time{}, false
		}
	}
}

// stuck reports whether a candidate recently answered a ping while it was offered the Lease, and
// yet let the offer expire. That happens if the work of its previous term has not returned, or if
// it lacks a permission to accept.
func (c *candidateHistory) stuck(name string, lease *ballot.Lease, now time.Time) bool {
	switch {
	case lease == nil || lease.Holder != name:
	case !lease.Offered:
		c.stuckFor, c.stuckUntil = 0, time.Time{}
	case lease.Age >= lease.Duration && age(now, c.heardAt) < lease.Age && !now.Before(c.stuckUntil):
		c.stuckFor = min(max(2*c.stuckFor, time.Minute), time.Hour)
		c.stuckUntil = now.Add(c.stuckFor)
	}
	return now.Before(c.stuckUntil)
}

func (h *history) lease(lease *coordinationv1.Lease, now time.Time) *ballot.Lease {
	if lease == nil {
		return nil
	}
	l := &ballot.Lease{
		Holder: v1alpha1.Holder(lease), Preferred: v1alpha1.PreferredHolder(lease), Strategy: v1alpha1.StrategyOf(lease),
		Duration: v1alpha1.Duration(lease), Age: now.Sub(h.renewedAt),
	}
	if l.Predecessor, l.Offered = v1alpha1.Offer(lease); v1alpha1.Released(lease) {
		l.Predecessor = v1alpha1.PredecessorReleased
	}
	return l
}
