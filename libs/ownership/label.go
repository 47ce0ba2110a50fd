package ownership

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A labeled child is one that cannot refer to its owner, because it is not in the owner's namespace.
// It has two marks instead, both under the key Config.OwnerLabel: a label with the owner's UID, and
// an annotation with the owner's kind, namespace and name, and the child's own namespace if it has one:
// "App.example.com/team-a/shop in monitoring".

// labeled reports whether the call is about a labeled child.
func (k *call) labeled() bool {
	return k.owner.key.Namespace != "" && k.key.Namespace != k.owner.key.Namespace
}

// marks returns the values that mark a child, by the field of its metadata that they are in.
func (k *call) marks() map[string]string {
	annotation := fmt.Sprintf("%s/%s", k.owner.kind, k.owner.key)
	if k.key.Namespace != "" {
		annotation += " in " + k.key.Namespace
	}
	return map[string]string{"labels": string(k.ref.UID), "annotations": annotation}
}

// labeledOwner returns the owner that obj's marks name. uid is empty if it has none.
func (g *Guard) labeledOwner(obj metav1.Object) (owner name, uid types.UID) {
	// A child's marks get copied to other objects. An EndpointSlice or a ReplicaSet has a controller,
	// an Endpoints object gets only the label, and a replicated Secret is in another namespace.
	ownerName, namespace, _ := strings.Cut(obj.GetAnnotations()[g.ownerLabel], " in ")
	parts := strings.Split(ownerName, "/")
	if metav1.GetControllerOfNoCopy(obj) != nil || namespace != obj.GetNamespace() || len(parts) != 3 || parts[1] == obj.GetNamespace() {
		return name{}, ""
	}
	return name{schema.ParseGroupKind(parts[0]), client.ObjectKey{Namespace: parts[1], Name: parts[2]}}, types.UID(obj.GetLabels()[g.ownerLabel])
}

// holderOf returns obj's controller reference, or one that describes the owner in its marks, or nil.
func (g *Guard) holderOf(obj metav1.Object) *metav1.OwnerReference {
	if owner, uid := g.labeledOwner(obj); uid != "" {
		return &metav1.OwnerReference{Kind: owner.kind.Kind, Name: owner.key.String(), UID: uid}
	}
	return metav1.GetControllerOf(obj)
}

// withMark returns the labels or annotations to send in place of the caller's values. It returns a
// copy, because callers often use one map for both labels and a selector. edited means that the
// caller began with the stored values.
func (k *call) withMark(field string, values map[string]string, edited bool) (map[string]string, error) {
	mark := k.marks()[field]
	if given, ok := values[k.guard.ownerLabel]; given != mark && (ok || edited) {
		return nil, k.changesMark(field)
	}
	marked := map[string]string{k.guard.ownerLabel: mark}
	maps.Copy(marked, values)
	return marked, nil
}

func (k *call) changesMark(field string) *Error {
	return k.refuse(Unsupported, "the write would change or remove %q in its %s, which names its owner; "+
		"add your own %[2]s to those that it has, or call Release to give it up", k.guard.ownerLabel, field)
}

// setMarks marks obj as the owner's.
func (k *call) setMarks(obj client.Object, edited bool) error {
	labels, labelsErr := k.withMark("labels", obj.GetLabels(), edited)
	annotations, annotationsErr := k.withMark("annotations", obj.GetAnnotations(), edited)
	if err := cmp.Or(labelsErr, annotationsErr); err != nil {
		return err
	}
	obj.SetLabels(labels)
	obj.SetAnnotations(annotations)
	return nil
}

func (k *call) removeMarks(obj client.Object) {
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	delete(labels, k.guard.ownerLabel)
	delete(annotations, k.guard.ownerLabel)
	obj.SetLabels(labels)
	obj.SetAnnotations(annotations)
}

// leftByPredecessor reports whether obj's marks have the owner's name, but another UID.
func (k *call) leftByPredecessor(obj client.Object) bool {
	owner, uid := k.guard.labeledOwner(obj)
	return owner == k.owner.name && uid != k.ref.UID
}

// applyMarks adds the marks to a server-side apply.
func (k *call) applyMarks(d *document) error {
	for field := range k.marks() {
		var values map[string]string
		if err := d.metadata.decode(field, &values); err != nil {
			return k.refuse(Unsupported, "its %s: %v", field, err)
		}
		values, err := k.withMark(field, values, !d.fromBuiltObject)
		if err != nil {
			return err
		}
		d.metadata[field] = encode(values)
	}
	return nil
}

// checkMarks refuses a patch that could change the marks.
func (k *call) checkMarks(d *document) error {
	key := k.guard.ownerLabel
	for field, mark := range k.marks() {
		changes := d.touches("/metadata/" + field + "/" + strings.ReplaceAll(key, "/", "~1"))
		if raw, ok := d.metadata[field]; ok {
			var values fieldSet
			_ = json.Unmarshal(raw, &values) // null, like anything else that is not an object, leaves it nil.
			changes = values == nil || values["$patch"] != nil || values["$retainKeys"] != nil ||
				(values[key] != nil && !slices.Equal(values[key], encode(mark)))
		}
		if changes {
			return k.changesMark(field)
		}
	}
	return nil
}

// EnqueueLabeledOwner returns an event handler that maps each labeled child (see
// [Config.OwnerLabel]) to its owner, if that is of ownerKind. Pass it to a builder's Watches, as you
// would pass the kind of any other child to Owns. Like handler.EnqueueRequestForOwner, it panics if
// the scheme lacks ownerKind.
func (g *Guard) EnqueueLabeledOwner(ownerKind client.Object) handler.EventHandler {
	gvk, err := g.client.GroupVersionKindFor(ownerKind)
	if err = cmp.Or(err, g.checkOwnerLabel()); err != nil {
		panic(fmt.Errorf("ownership: EnqueueLabeledOwner: %w", err))
	}
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		// The UID is not compared, so an owner also hears of what its predecessor left.
		if owner, uid := g.labeledOwner(obj); uid != "" && owner.kind == gvk.GroupKind() {
			return []reconcile.Request{{NamespacedName: owner.key}}
		}
		return nil
	})
}

func (g *Guard) checkOwnerLabel() error {
	if g.ownerLabel == "" {
		return errors.New("the guard has no Config.OwnerLabel")
	}
	return g.err
}
