package audit

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// An edit is one field that differs between two versions of an object.
type edit struct {
	path  string // such as .spec.containers[0].image
	added bool   // nothing was overwritten or removed
}

// under reports whether the edit is at or below one of the paths.
func (e edit) under(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		rest, ok := strings.CutPrefix(e.path, path)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// edits compares two versions, apart from their status and the API server's own bookkeeping.
func edits(before, after *object) []edit {
	return slices.DeleteFunc(compare("", before.Object, after.Object), func(e edit) bool {
		return e.under(".status", ".metadata.resourceVersion", ".metadata.generation", ".metadata.managedFields",
			".metadata.deletionTimestamp", ".metadata.deletionGracePeriodSeconds")
	})
}

func compare(path string, before, after any) (found []edit) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0 {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			step := "." + key
			if strings.ContainsAny(key, "./[") {
				step = fmt.Sprintf("[%q]", key)
			}
			found = append(found, compare(path+step, oldMap[key], newMap[key])...)
		}
		return found
	}
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case !wasList || !isList:
		return []edit{{path, before == nil}}
	case len(oldList) != len(newList) || path == ownerReferences:
		return []edit{{path, len(newList) > len(oldList) && reflect.DeepEqual(oldList, newList[:len(oldList)])}}
	}
	for i := range oldList {
		found = append(found, compare(fmt.Sprintf("%s[%d]", path, i), oldList[i], newList[i])...)
	}
	return found
}

const ownerReferences = ".metadata.ownerReferences"

// A writer is the author of one write, as metadata.managedFields records it.
type writer struct {
	manager string
	status  bool // it wrote through the status subresource
}

// writerOf returns who made the write between two consecutive versions: the manager whose entry
// has gained a field or a later time. Other entries can only lose fields. It returns the zero writer
// if the write only removed fields, or if a manager rewrote its own fields within one second.
func writerOf(before, after *object) writer {
	earlier := before.GetManagedFields()
	for _, entry := range after.GetManagedFields() {
		i := slices.IndexFunc(earlier, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == entry.Manager && e.Operation == entry.Operation && e.Subresource == entry.Subresource && e.APIVersion == entry.APIVersion
		})
		if i < 0 || !earlier[i].Time.Equal(entry.Time) || !fieldsOf(entry).Difference(fieldsOf(earlier[i])).Empty() {
			return writer{entry.Manager, entry.Subresource == "status"}
		}
	}
	return writer{}
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // The API server has validated it.
	}
	return set
}

// managersOf returns the managers of the object's fields.
func managersOf(o *object) (managers []string) {
	for _, entry := range o.GetManagedFields() {
		managers = append(managers, entry.Manager)
	}
	return managers
}
