package election

import (
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

const (
	// A term that nobody asked to end is short if it lasted less than shortTerm.
	shortTerm = time.Minute
	// After a short or failed term a candidate ranks last for firstBackOff. That doubles with each
	// repeat, up to maxBackOff, and starts again after a term that has lasted for steadyTerm.
	firstBackOff, maxBackOff = 30 * time.Second, 30 * time.Minute
	steadyTerm               = 10 * time.Minute
)

// A termHistory remembers which candidates had a short or failed term, so that a replica that keeps
// crashing does not keep taking the Lease from a healthy one. It knows them by name, because a
// restarted process has a new LeaseCandidate.
type termHistory struct {
	current  observedTerm // the zero value between terms
	backOffs map[string]backOff
}

type observedTerm struct {
	holder, incarnation string
	version             v1alpha1.Version
	began               time.Time
	askedToEnd          bool
}

type backOff struct {
	version v1alpha1.Version // Another version under the same name starts afresh.
	length  time.Duration
	until   time.Time
}

// observe notes the beginning and the end of terms. It ignores holders that are not Tenure's candidates.
func (h *termHistory) observe(lease *coordinationv1.Lease, renewedAt time.Time, entries []entry, now time.Time) {
	versionOf := func(name string) v1alpha1.Version {
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.GetName() == name }); i >= 0 {
			return entries[i].BinaryVersion
		}
		return ""
	}
	maps.DeleteFunc(h.backOffs, func(name string, b backOff) bool {
		version := versionOf(name)
		return now.Sub(b.until) > maxBackOff || (version != "" && version != b.version)
	})
	if lease == nil {
		h.current = observedTerm{} // It is not the holder's fault.
		return
	}
	holder, incarnation := v1alpha1.Holder(lease), lease.Annotations[v1alpha1.IncarnationAnnotation]
	endedAt := now
	if _, offered := v1alpha1.Offer(lease); offered || holder == "" {
		holder, incarnation = "", ""
	} else if now.Sub(renewedAt) >= v1alpha1.Duration(lease) {
		holder, incarnation, endedAt = "", "", renewedAt
	}
	if h.current.incarnation != incarnation {
		if h.current.incarnation != "" {
			h.end(lease, endedAt.Sub(h.current.began), now)
		}
		h.current = observedTerm{holder: holder, incarnation: incarnation, began: now}
	}
	if version := versionOf(holder); version != "" {
		h.current.version = version
	}
	h.current.askedToEnd = v1alpha1.PreferredHolder(lease) != ""
}

// end judges the current term by the first Lease that no longer shows it.
func (h *termHistory) end(lease *coordinationv1.Lease, lasted time.Duration, now time.Time) {
	term, failed := h.current, false
	if lasted >= steadyTerm {
		delete(h.backOffs, term.holder)
	}
	switch lease.Annotations[v1alpha1.EndedAnnotation] {
	case "shutdown", "preferred":
	case "failed", "unready":
		failed = true
	default: // It expired or finished, or an earlier release did not say.
		failed = lasted < shortTerm && !term.askedToEnd
	}
	if !failed {
		return
	}
	if h.backOffs == nil {
		h.backOffs = map[string]backOff{}
	}
	length := min(max(2*h.backOffs[term.holder].length, firstBackOff), maxBackOff)
	h.backOffs[term.holder] = backOff{term.version, length, now.Add(length)}
}

// backOff returns the whole length of a candidate's back-off, or zero if it is in none. A candidate
// that leads again, because nobody else could, is in none.
func (h *termHistory) backOff(e entry, now time.Time) time.Duration {
	if b := h.backOffs[e.GetName()]; now.Before(b.until) && h.current.holder != e.GetName() {
		return b.length
	}
	return 0
}
