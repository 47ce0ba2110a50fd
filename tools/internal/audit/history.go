package audit

import (
	"cmp"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// fieldManager is the manager of the audit's own writes.
const fieldManager = "tenure-audit"

// A record is every version of one object, from its creation.
type record struct {
	versions []*object
	gone     bool
}

func (r *record) first() *object { return r.versions[0] }
func (r *record) last() *object  { return r.versions[len(r.versions)-1] }
func (r *record) uid() types.UID { return r.first().GetUID() }
func (r *record) deleted() bool  { return r.gone || r.last().GetDeletionTimestamp() != nil }

func (r *record) madeByAudit() bool { return slices.Contains(managersOf(r.first()), fieldManager) }

// writes yields the index of each version after the first, with its writer.
func (r *record) writes() iter.Seq2[int, writer] {
	return func(yield func(int, writer) bool) {
		for i := 1; i < len(r.versions); i++ {
			if !yield(i, writerOf(r.versions[i-1], r.versions[i])) {
				return
			}
		}
	}
}

// statusWriters returns the managers that have written the object's status.
func (r *record) statusWriters() (managers []string) {
	for _, w := range r.writes() {
		if w.status {
			managers = append(managers, w.manager)
		}
	}
	return managers
}

// A history has the objects that were created in the namespace since the audit began. Older objects
// are left out, so the audit never copies or deletes one, even if the operator adopts it.
type history struct {
	records []*record // in the order in which they were first seen
	byUID   map[types.UID]*record
}

// add records an event. It returns the object's record, or nil if the event adds nothing.
func (h *history) add(event watch.EventType, o *object) *record {
	r := h.byUID[o.GetUID()]
	switch {
	case r == nil && event == watch.Added:
		if h.byUID == nil {
			h.byUID = map[types.UID]*record{}
		}
		r = &record{versions: []*object{o}}
		h.records, h.byUID[o.GetUID()] = append(h.records, r), r
	// The audit adds what it creates before the watch reports it, and two API groups can serve one object.
	case r == nil, event == watch.Added, o.GroupVersionKind().Group != r.first().GroupVersionKind().Group:
		return nil
	case event == watch.Deleted:
		r.gone = true
	default:
		r.versions = append(r.versions, o)
	}
	return r
}

// referenceTo returns the object's reference to an owner, or nil.
func referenceTo(owner types.UID, o *object) *metav1.OwnerReference {
	for _, reference := range o.GetOwnerReferences() {
		if reference.UID == owner {
			return &reference
		}
	}
	return nil
}

func controls(owner types.UID, o *object) bool {
	controller := metav1.GetControllerOf(o)
	return controller != nil && controller.UID == owner
}

// dependents returns the objects, other than the audit's own, that have ever referred to one of the owners.
func (h *history) dependents(owners ...*record) []*record {
	return slices.DeleteFunc(slices.Clone(h.records), func(r *record) bool {
		return r.madeByAudit() || !slices.ContainsFunc(owners, r.referredTo)
	})
}

func (r *record) referredTo(owner *record) bool {
	return slices.ContainsFunc(r.versions, func(o *object) bool { return referenceTo(owner.uid(), o) != nil })
}

// A child is what the audit has learned of one of the owner's children.
type child struct {
	// original is the first version that refers to the owner. It is as the operator made it, before
	// other controllers added to it.
	original *object
	// controllers are the managers that wrote its status.
	controllers []string
}

// hasGeneratedName reports whether the API server chose the name, by adding five characters to a
// prefix. The prefix alone does not show that: a StatefulSet sets it on pods that it names itself.
func (c child) hasGeneratedName() bool {
	const maxPrefix, suffix = 58, 5
	prefix := c.original.GetGenerateName()
	return prefix != "" && len(c.original.GetName()) == min(len(prefix), maxPrefix)+suffix
}

// children returns the objects that the owner controls, sorted by kind and name. Some operators set
// only plain owner references, so if it controls none, those that refer to it count instead.
func (h *history) children(owner *record) (children []child) {
	records := h.dependents(owner)
	if controlled := slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !controls(owner.uid(), r.last()) }); len(controlled) > 0 {
		records = controlled
	}
	// If a name was used more than once, the latest object stands for it.
	for _, r := range slices.Backward(records) {
		original := r.versions[slices.IndexFunc(r.versions, func(o *object) bool { return referenceTo(owner.uid(), o) != nil })]
		if !isEvent(original) && !slices.ContainsFunc(children, func(c child) bool { return sameName(c.original, original) }) {
			children = append(children, child{original, r.statusWriters()})
		}
	}
	slices.SortFunc(children, func(a, b child) int {
		return cmp.Or(cmp.Compare(a.original.GetKind(), b.original.GetKind()), cmp.Compare(a.original.GetAPIVersion(), b.original.GetAPIVersion()),
			cmp.Compare(a.original.GetName(), b.original.GetName()))
	})
	return children
}

// operatorManagers returns the field managers that the operator goes by: those that created the
// children, or wrote the owner's status or finalizers.
func operatorManagers(owner *record, children []child) []string {
	managers := owner.statusWriters()
	for i, w := range owner.writes() {
		if len(owner.versions[i].GetFinalizers()) > len(owner.versions[i-1].GetFinalizers()) {
			managers = append(managers, w.manager)
		}
	}
	for _, c := range children {
		managers = append(managers, managersOf(c.original)...)
	}
	slices.Sort(managers)
	return slices.DeleteFunc(slices.Compact(managers), func(m string) bool { return m == "" })
}

// reaction says how the operator has shown that it reconciled the owner. It returns "" if it has not.
func (h *history) reaction(owner *record, operator []string) string {
	for _, w := range owner.writes() {
		if w.status {
			return "wrote the owner's status"
		}
	}
	if len(h.dependents(owner)) > 0 {
		return "created a child"
	}
	if slices.ContainsFunc(h.records, func(r *record) bool { return isEventAbout(owner.uid(), r.first()) }) {
		return "recorded an Event"
	}
	for _, w := range owner.writes() {
		if slices.Contains(operator, w.manager) {
			return "wrote to the owner"
		}
	}
	return ""
}

func isEvent(o *object) bool {
	group := o.GroupVersionKind().Group
	return o.GetKind() == "Event" && (group == "" || group == "events.k8s.io")
}

func isEventAbout(uid types.UID, o *object) bool {
	if !isEvent(o) {
		return false
	}
	involved, _, _ := unstructured.NestedString(o.Object, "involvedObject", "uid")
	regarding, _, _ := unstructured.NestedString(o.Object, "regarding", "uid")
	return types.UID(cmp.Or(involved, regarding)) == uid
}

// dependsOnAudit reports whether the audit created one of the object's owners.
func (h *history) dependsOnAudit(o *object) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(reference metav1.OwnerReference) bool {
		owner := h.byUID[reference.UID]
		return owner != nil && owner.madeByAudit()
	})
}

// isActivity reports whether the record's latest event means that the namespace has not settled.
// Only the audit's objects and their direct dependents count, and their status only if withStatus is set.
func (h *history) isActivity(r *record, withStatus bool) bool {
	if !r.madeByAudit() && !h.dependsOnAudit(r.last()) {
		return false
	}
	n := len(r.versions)
	return withStatus || n == 1 || r.deleted() || len(edits(r.versions[n-2], r.versions[n-1])) > 0
}
