// Package elections describes coordinated elections on Kubernetes, for the CLI and the console.
package elections

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// An Election is a Lease with its candidates and its fence.
type Election struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Holder    string `json:"holder"`
	// Offered means that the holder has been chosen but has not accepted the Lease yet.
	Offered    bool              `json:"offered"`
	Preferred  string            `json:"preferred_holder"`
	Strategy   v1alpha1.Strategy `json:"strategy"`
	Reason     string            `json:"reason"`
	RenewTime  *metav1.MicroTime `json:"renew_time"`
	Candidates []Candidate       `json:"candidates"`
	// Problem says why nobody leads, and is empty if someone does or is being chosen.
	Problem string `json:"problem"`
	// Fence is "pod" or "term", with " (warns)" if it only warns; or "none"; or "unknown" to a user who
	// may not list admission policy bindings.
	Fence string `json:"fence"`

	expiredFor time.Duration // by this machine's clock
}

// ExpiryAllowance is for clocks that differ, and for the time that the controller takes to elect.
const ExpiryAllowance = 10 * time.Second

// problem says why nobody leads, or returns "".
func (l *Election) problem() string {
	state := "no holder"
	switch {
	case l.Holder != "" && l.expiredFor < ExpiryAllowance:
		return ""
	case l.Holder != "":
		state = fmt.Sprintf("expired %v ago", l.expiredFor.Round(time.Second))
	}
	switch {
	case len(l.Candidates) == 0:
		return state + ", and no candidate stands"
	case !slices.ContainsFunc(l.Candidates, func(c Candidate) bool { return !c.Unanswered }):
		return state + ", and no candidate has answered its ping"
	default:
		return state + ", and none has been chosen: if that lasts, the election controller is not running"
	}
}

// A Candidate is a LeaseCandidate of either kind.
type Candidate struct {
	Name             string              `json:"name"`
	BinaryVersion    v1alpha1.Version    `json:"binary_version"`
	EmulationVersion v1alpha1.Version    `json:"emulation_version"`
	Priority         int32               `json:"priority"`
	Strategies       []v1alpha1.Strategy `json:"strategies"`
	Native           bool                `json:"native"`
	// Unanswered means that the candidate has been pinged and has not answered yet.
	Unanswered bool `json:"unanswered"`
	// StandsAside means that "tenure leases transfer" has made it rank last.
	StandsAside bool `json:"stands_aside"`
}

// A Set collects elections. Add candidates and fences before Leases.
type Set map[string]*Election

// Election returns the election of a Lease, which it adds if necessary.
func (e Set) Election(namespace, name string) *Election {
	key := namespace + " " + name
	e[key] = cmp.Or(e[key], &Election{Namespace: namespace, Name: name, Candidates: []Candidate{}, Fence: "none"})
	return e[key]
}

// AddCandidate adds a candidate to its election.
func (e Set) AddCandidate(meta metav1.ObjectMeta, spec v1alpha1.LeaseCandidateSpec, native bool) {
	row := e.Election(meta.Namespace, spec.LeaseName)
	row.Candidates = append(row.Candidates, Candidate{
		meta.Name, spec.BinaryVersion, cmp.Or(spec.EmulationVersion, spec.BinaryVersion), spec.Priority, spec.PreferredStrategies, native, spec.Pinged(),
		StandsAside(meta),
	})
}

// AddFence adds a fence to its election.
func (e Set) AddFence(f fence.Fence) {
	row := e.Election(f.Namespace, f.Lease)
	if row.Fence = string(f.By); f.Warn {
		row.Fence += " (warns)"
	}
}

// AddLease ignores a Lease that has no strategy, unless the set has its election already.
func (e Set) AddLease(lease *coordinationv1.Lease) {
	if e[lease.Namespace+" "+lease.Name] == nil && v1alpha1.StrategyOf(lease) == "" {
		return
	}
	row := e.Election(lease.Namespace, lease.Name)
	row.Holder, row.Preferred, row.Strategy, row.RenewTime = v1alpha1.Holder(lease), v1alpha1.PreferredHolder(lease), v1alpha1.StrategyOf(lease), lease.Spec.RenewTime
	_, row.Offered = v1alpha1.Offer(lease)
	if renewed := lease.Spec.RenewTime; renewed != nil {
		row.expiredFor = time.Since(renewed.Time) - v1alpha1.Duration(lease)
	}
	// The annotation may still describe an earlier holder, so check the name in it.
	if reason, ok := strings.CutPrefix(lease.Annotations[v1alpha1.ReasonAnnotation], row.Holder+": "); ok {
		row.Reason = reason
	}
}

// Sorted completes the elections, and returns them in order. fencesKnown is false if they could not be listed.
func (e Set) Sorted(fencesKnown bool) []*Election {
	rows := []*Election{}
	for _, key := range slices.Sorted(maps.Keys(e)) {
		if !fencesKnown {
			e[key].Fence = "unknown"
		}
		e[key].Problem = e[key].problem()
		rows = append(rows, e[key])
	}
	return rows
}

// Why says why nobody leads, or else why the holder was chosen.
func (l *Election) Why() string {
	return cmp.Or(l.Problem, strings.TrimPrefix(l.Reason, string(l.Strategy)+": "))
}

// StateOf describes one of the election's candidates in a word.
func (l *Election) StateOf(c Candidate) string {
	switch {
	case c.Name == l.Holder && l.Offered:
		return "chosen"
	case c.Unanswered:
		return "pinged"
	case c.Name == l.Holder && l.Problem != "":
		return "expired"
	case c.Name == l.Holder:
		return "holder"
	case c.StandsAside:
		return "aside"
	default:
		return "standing"
	}
}

// StandsAside reports whether "tenure leases transfer" has made a candidate rank last.
func StandsAside(candidate metav1.ObjectMeta) bool {
	until, err := time.Parse(time.RFC3339, candidate.Annotations[v1alpha1.StandAsideAnnotation])
	return err == nil && time.Now().Before(until)
}

// Fenced reports whether the Lease is known to have a fence, even one that only warns.
func (l *Election) Fenced() bool { return l.Fence != "none" && l.Fence != "unknown" }
