package disaggregated

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// status returns the set's status after this pass's writes.
func (p *pass) status(t problem) v1alpha1.DisaggregatedSetStatus {
	status := v1alpha1.DisaggregatedSetStatus{
		ObservedGeneration: p.set.Generation, Revision: p.revision, Conditions: slices.Clone(p.set.Status.Conditions),
	}
	p.count(&status)
	state, message := p.progress()
	if t.reason != "" {
		state, message = t.reason, t.message
	}
	set := func(kind string, holds bool, reason, message string) {
		value := metav1.ConditionFalse
		if holds {
			value = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, Message: message, ObservedGeneration: p.set.Generation,
		})
	}
	set(v1alpha1.Ready, state == rolledOut, state, message)
	set(v1alpha1.Progressing, state != rolledOut && t.reason == "", state, message)
	if p.available() {
		set(v1alpha1.Available, true, "EnoughReplicas", "Every role has enough ready replicas in every slice.")
	} else {
		set(v1alpha1.Available, false, "TooFewReplicas", "A role has too few ready replicas in some slice.")
	}
	if t.reason != "" {
		set(v1alpha1.Degraded, true, t.reason, t.message)
	} else {
		set(v1alpha1.Degraded, false, "NothingInTheWay", "")
	}
	return status
}

func (p *pass) count(status *v1alpha1.DisaggregatedSetStatus) {
	add := func(role string, more v1alpha1.Counts) {
		i := slices.IndexFunc(status.RoleStatuses, func(r v1alpha1.RoleStatus) bool { return r.Name == role })
		if i < 0 {
			i, status.RoleStatuses = len(status.RoleStatuses), append(status.RoleStatuses, v1alpha1.RoleStatus{Name: role})
		}
		for _, sum := range []*v1alpha1.Counts{&status.Counts, &status.RoleStatuses[i].Counts} {
			sum.DesiredReplicas += more.DesiredReplicas
			sum.Replicas += more.Replicas
			sum.ReadyReplicas += more.ReadyReplicas
			sum.UpdatedReplicas += more.UpdatedReplicas
		}
	}
	for _, role := range p.roles {
		add(role.Name, v1alpha1.Counts{DesiredReplicas: int32(role.Replicas) * p.set.Spec.Slices})
	}
	for _, slice := range slices.Sorted(maps.Keys(p.slices)) {
		for _, c := range p.slices[slice] {
			counts := v1alpha1.Counts{Replicas: int32(c.replicas()), ReadyReplicas: int32(c.ready())}
			if c.current {
				counts.UpdatedReplicas = counts.Replicas
			}
			add(c.role, counts)
		}
	}
}

const rolledOut = "RolledOut"

// progress returns the reason and message for the Ready and Progressing conditions. The message has
// no counts in it, or each replica that becomes ready would cause a status write.
func (p *pass) progress() (reason, message string) {
	if p.hasOldChildren() {
		return "RollingUpdate", fmt.Sprintf("Older replicas are being replaced by revision %s.", p.revision)
	}
	all, done := 0, 0
	for slice, children := range p.slices {
		for _, c := range children {
			if want := rolloutRole(*p.role(c.role)).Replicas; slice < int(p.set.Spec.Slices) && c.replicas() == want && c.ready() == want {
				done++
			}
			all++
		}
	}
	if done != all || done != int(p.set.Spec.Slices)*len(p.roles) {
		return "Scaling", "Not every replica is ready yet."
	}
	return rolledOut, fmt.Sprintf("Every replica of revision %s is ready.", p.revision)
}

func (p *pass) available() bool {
	for slice := range int(p.set.Spec.Slices) {
		for _, role := range p.roles {
			ready := 0
			for _, c := range p.slices[slice] {
				if c.role == role.Name {
					ready += c.ready()
				}
			}
			if ready < max(role.Replicas-role.MaxUnavailable, min(role.Replicas, 1)) {
				return false
			}
		}
	}
	return true
}
