package audit

import (
	"encoding/base64"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// anchorName names the ConfigMap that is the other controller in the Foreign stage.
	anchorName = "tenure-audit"
	// marker is the key of each label and annotation that the audit adds.
	marker = "tenure.example.com/audit"
)

// foreignReferences makes the anchor a decoy's controller.
func foreignReferences(anchor types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: anchorName, UID: anchor, Controller: new(true)}}
}

// predecessorReferences makes a decoy the child of an owner that is gone, and holds it back from
// the garbage collector. owner is a real child's reference to its owner.
//
// The predecessor's UID is one that the operator has never seen. With the UID of a real earlier
// owner, a late reconcile of that owner could rightly write to the decoy.
//
// The hold is a second reference, to a kind that does not exist. The collector leaves an object
// alone while it cannot look up one of its owners (see classifyReferences in Kubernetes). A finalizer
// would not do: the decoy would be terminating, which hides a delete and makes operators skip it.
// Nor would a live second owner: the collector would remove the predecessor's reference. The hold
// has the anchor's UID because the collector would keep looking for an unknown UID for ever.
func predecessorReferences(owner metav1.OwnerReference, predecessor, anchor types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{
		{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: predecessor, Controller: new(true)},
		{APIVersion: "audit.tenure.example.com/v1", Kind: "Hold", Name: anchorName, UID: anchor},
	}
}

// copyOf returns a copy of one of owner's children that can be created with other references. It
// keeps the labels, so that an operator which finds its children by label finds the copy too.
func copyOf(original *object, owner types.UID, references []metav1.OwnerReference) *object {
	o := creatable(original)
	rewriteUIDs(o.Object, string(original.GetUID()), string(owner), string(references[0].UID))
	o.SetOwnerReferences(references)
	switch o.GroupVersionKind().GroupKind().String() {
	case "Service":
		dropAllocations(o)
	case "Job.batch", "CronJob.batch":
		// The copy must not do the child's work again, or finish and be deleted for its age.
		mapAt(o.Object, "spec")["suspend"] = true
	}
	return o
}

// rewriteUIDs drops each field that has the child's own UID, such as a Job's generated selector,
// and replaces the owner's UID with that of the copy's controller.
func rewriteUIDs(value any, self, owner, controller string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			rewriteUIDs(item, self, owner, controller)
		}
	case map[string]any:
		for key, field := range value {
			switch text, isText := field.(string); {
			case !isText:
				rewriteUIDs(field, self, owner, controller)
			case text == self:
				delete(value, key)
			case key != "name": // The copy must keep the child's name, even if the UID is part of it.
				value[key] = strings.ReplaceAll(text, owner, controller)
			}
		}
	}
}

// dropAllocations removes a Service's addresses and node ports, which another Service may have by now.
func dropAllocations(service *object) {
	spec := mapAt(service.Object, "spec")
	if spec["clusterIP"] != "None" {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	delete(spec, "healthCheckNodePort")
	for _, port := range mapsAt(spec, "ports") {
		delete(port, "nodePort")
	}
}

// altered returns a copy that differs from what the operator wants, in the fields that operators
// commonly keep in step. An operator has no reason to write to an exact copy.
func altered(exact *object) *object {
	o := exact.DeepCopy()
	// Drop the annotations, because many operators write only if a hash in one of them differs.
	o.SetAnnotations(map[string]string{marker: "decoy"})
	labels := map[string]string{marker: "decoy"}
	maps.Copy(labels, o.GetLabels())
	o.SetLabels(labels)

	spec := mapAt(o.Object, "spec")
	if mapAt(spec, "template", "spec") != nil {
		_ = unstructured.SetNestedField(spec, "decoy", "template", "metadata", "annotations", marker) // Any shape will do.
	}
	switch replicas, ok := spec["replicas"].(int64); {
	case ok && replicas == 0:
		spec["replicas"] = int64(1)
	case ok:
		spec["replicas"] = int64(0)
		for _, container := range mapsAt(spec, "template", "spec", "containers") {
			container["image"] = "decoy.invalid/" + anchorName // With no replicas, nothing pulls it.
		}
	}

	switch o.GroupVersionKind().GroupKind().String() {
	case "ConfigMap":
		fill(mapAt(o.Object, "data"), "decoy")
	case "Secret":
		fill(mapAt(o.Object, "data"), base64.StdEncoding.EncodeToString([]byte("{}"))) // Some types must hold JSON.
	case "Service":
		if selector := mapAt(spec, "selector"); selector != nil {
			selector[marker] = "decoy"
		}
	}
	return o
}

func fill(data map[string]any, value string) {
	for key := range data {
		data[key] = value
	}
}

// mapAt returns the map at a path without copying it, or nil.
func mapAt(fields map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	found, _ := value.(map[string]any)
	return found
}

// mapsAt is like mapAt, for a list of maps.
func mapsAt(fields map[string]any, path ...string) (found []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	list, _ := value.([]any)
	for _, item := range list {
		if item, ok := item.(map[string]any); ok {
			found = append(found, item)
		}
	}
	return found
}
