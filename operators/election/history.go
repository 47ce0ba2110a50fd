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

// A memory has when this process saw things change in one election.
type memory struct {
	record    record
	renewedAt time.Time
	// replaced is the version of the Lease that our last write replaced.
	replaced string

	candidates map[types.UID]*acquaintance
	reported   map[string]bool // the warnings that still hold
}

// A record is the part of a Lease that its holder changes. Our own note of a preferred
// holder is not in it, and so does not make the Lease live longer.
type record struct {
	uid      types.UID
	holder   string
	renewed  int64
	duration time.Duration
}

type acquaintance struct {
	renewed int64
	// Each of these is zero until it has happened.
	metAt, heardAt, pingedAt time.Time
	// unsent means that the ping could not be written. Its window runs all the same.
	unsent bool

	// It ranks last until stuckUntil, for twice as long after each offer that it lets lapse.
	stuckFor   time.Duration
	stuckUntil time.Time
}

func stamp(t *metav1.MicroTime) int64 {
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

// see notes the changes since the last step. now must be from after they were read.
func (m *memory) see(lease *coordinationv1.Lease, entries []entry, now time.Time) {
	var r record
	if lease != nil {
		r = record{lease.UID, v1alpha1.Holder(lease), stamp(lease.Spec.RenewTime), v1alpha1.Duration(lease)}
	}
	if r != m.record {
		m.record, m.renewedAt = r, now
	}
	maps.DeleteFunc(m.candidates, func(uid types.UID, _ *acquaintance) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return e.GetUID() == uid })
	})
	for _, e := range entries {
		if a := m.candidates[e.GetUID()]; a == nil {
			m.candidates[e.GetUID()] = &acquaintance{renewed: stamp(e.RenewTime), metAt: now}
		} else if a.renewed != stamp(e.RenewTime) {
			a.renewed, a.heardAt, a.pingedAt, a.unsent = stamp(e.RenewTime), now, time.Time{}, false
		}
	}
}

// stuck reports whether a candidate has lately answered a ping during an offer, and still let
// that lapse: its last work may not have returned, or it may lack a right.
func (a *acquaintance) stuck(name string, lease *ballot.Lease, now time.Time) bool {
	switch {
	case lease == nil || lease.Holder != name:
	case !lease.Offered:
		a.stuckFor, a.stuckUntil = 0, time.Time{}
	case lease.Age >= lease.Duration && age(now, a.heardAt) < lease.Age && !now.Before(a.stuckUntil):
		a.stuckFor = min(max(2*a.stuckFor, time.Minute), time.Hour)
		a.stuckUntil = now.Add(a.stuckFor)
	}
	return now.Before(a.stuckUntil)
}

func (m *memory) lease(lease *coordinationv1.Lease, now time.Time) *ballot.Lease {
	if lease == nil {
		return nil
	}
	l := &ballot.Lease{
		Holder: v1alpha1.Holder(lease), Preferred: v1alpha1.PreferredHolder(lease), Strategy: v1alpha1.StrategyOf(lease),
		Duration: v1alpha1.Duration(lease), Age: now.Sub(m.renewedAt),
	}
	if l.Predecessor, l.Offered = v1alpha1.Offer(lease); v1alpha1.Released(lease) {
		l.Predecessor = v1alpha1.PredecessorReleased
	}
	return l
}
