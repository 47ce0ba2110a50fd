package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A decoy is an object that the audit has put under a child's name.
type decoy struct {
	*record
	child child
	// beforeOwner is the number of its versions from before the owner existed. Whoever wrote those
	// did not act for the owner. beforeStage is the number from before the current stage.
	beforeOwner, beforeStage int
}

// intact reports whether the decoy still exists with the controller that the audit gave it.
func (d decoy) intact() bool {
	staged := metav1.GetControllerOf(d.first())
	return !d.deleted() && staged != nil && controls(staged.UID, d.last())
}

// kubernetesManagers are parts of Kubernetes, which may act on a decoy at any time, as the
// autoscaler does. They are bystanders unless they are the operator.
var kubernetesManagers = []string{"kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet", "cloud-controller-manager", "k3s"}

// A write is one edit of a decoy.
type write struct {
	edit
	writer
	version int
}

// writes lists the decoy's edits in order.
func (d decoy) writes() (all []write) {
	latest := map[string]writer{}
	for i, w := range d.record.writes() {
		for _, e := range edits(d.versions[i-1], d.versions[i]) {
			// If no manager's entry changed, the field's last writer has rewritten or removed it.
			latest[e.path] = cmp.Or(w, latest[e.path])
			all = append(all, write{e, latest[e.path], i})
		}
	}
	return all
}

// byOperator decides whether a write was the operator's. The manager alone cannot tell: one program
// can be both the operator and the child's own controller, and an operator can go by several names.
func (d decoy) byOperator(w write, all []write, operator []string) bool {
	earlier := slices.DeleteFunc(slices.Clone(all), func(e write) bool { return e.version >= d.beforeOwner || e.manager != w.manager })
	ownController := slices.Contains(d.child.controllers, w.manager) || slices.Contains(d.statusWriters(), w.manager)
	switch {
	case w.status:
		return false
	case slices.ContainsFunc(earlier, func(e write) bool { return e.path == w.path }):
		return false // It writes this field without an owner too.
	case ownController && !staged(w.path, all) && !w.under(ownerReferences):
		return false // Such as a finalizer, or the volume of a claim.
	case slices.Contains(operator, w.manager):
		return true
	case len(earlier) > 0, ownController, slices.Contains(kubernetesManagers, w.manager):
		return false
	default:
		// Others add to objects. Overwriting or removing what was staged takes a claim to the object.
		return staged(w.path, all) || w.under(ownerReferences)
	}
}

// staged reports whether the audit gave the field its first value.
func staged(path string, all []write) bool {
	return !all[slices.IndexFunc(all, func(w write) bool { return w.path == path })].added
}

// changes returns what was done to the decoy in the current stage, by the operator and by others.
func (d decoy) changes(setting Setting, owner types.UID, operator []string) (findings, ignored []Change) {
	all := d.writes()
	for _, w := range all {
		if w.version < d.beforeStage {
			continue
		}
		change := Change{setting, d.first().GetName(), Changed, []string{strings.TrimPrefix(w.path, ".")}, w.manager}
		switch {
		case w.under(ownerReferences) && controls(owner, d.versions[w.version]):
			change.Action = Adopted
			findings = merge(findings, change)
		case d.byOperator(w, all, operator):
			findings = merge(findings, change)
		default:
			ignored = merge(ignored, change)
		}
	}
	if d.deleted() {
		findings = append(findings, Change{setting, d.first().GetName(), Deleted, []string{}, ""})
	}
	return findings, ignored
}

// merge adds a change of one field to its manager's earlier change, if there is one.
func merge(changes []Change, change Change) []Change {
	i := slices.IndexFunc(changes, func(c Change) bool { return c.Manager == change.Manager })
	if i < 0 {
		return append(changes, change)
	}
	if change.Action == Adopted {
		changes[i].Action = Adopted
	}
	if !slices.Contains(changes[i].Fields, change.Fields[0]) {
		changes[i].Fields = append(changes[i].Fields, change.Fields[0])
	}
	return changes
}

// evidence is what the audit saw in one setting.
type evidence struct {
	decoys, findings int
	// missing says why a child has no decoy, if one has none.
	missing string
	// reaction is how the operator showed that it had reconciled the owner, if it did.
	reaction string
	// stuck lists the finalizers of an owner that was deleted and did not go.
	stuck []string
	// generatedNames means that the operator will not want the decoys' names again.
	generatedNames bool
}

// verdict returns the result of a check, and the reason for it.
func (e evidence) verdict() (Result, string) {
	switch {
	case e.findings > 0:
		return Failed, fmt.Sprintf("the operator touched %d of %d decoys", e.findings, e.decoys)
	case e.missing != "":
		return NotExercised, e.missing
	case e.reaction == "":
		return NotExercised, "the operator showed no reaction to the owner: no status, child or Event"
	case len(e.stuck) > 0:
		return NotExercised, "the owner's deletion did not finish, because of the finalizer " + strings.Join(e.stuck, ", ")
	case e.generatedNames:
		return Passed, "the operator " + e.reaction + "; names are generated, so only look-up by label or owner was tested"
	default:
		return Passed, "the operator " + e.reaction + ", and touched no decoy"
	}
}
