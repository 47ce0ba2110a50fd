package ownership

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// fieldSet is a JSON object whose values are kept undecoded.
type fieldSet map[string]json.RawMessage

func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) //nolint:errchkjson // Callers pass only strings and decoded JSON.
	return data
}

// A document is a caller's patch, parsed so that preconditions can be added to it.
type document struct {
	kind types.PatchType
	// expected has the caller's own preconditions, such as an optimistic lock.
	expected identity
	// fromBuiltObject means that the patch was made from an object that the caller built, and did not
	// read. So if it lacks the owner's reference, the caller has not removed that on purpose.
	fromBuiltObject bool

	ops           []fieldSet // of a JSON patch
	changedPaths  []string   // the JSON pointers that those operations write or remove
	top, metadata fieldSet   // of any other type of patch
}

func (k *call) readPatch(patch client.Patch, obj client.Object) (*document, error) {
	doc, err := readPatch(patch, obj)
	if err != nil {
		return nil, k.refuse(Unsupported, "its patch cannot be guarded: %v", err)
	}
	return doc, nil
}

func readPatch(patch client.Patch, obj client.Object) (*document, error) {
	data, err := patch.Data(obj)
	if err != nil {
		return nil, err
	}
	doc := &document{kind: patch.Type()}
	switch doc.kind {
	case types.JSONPatchType:
		return doc, doc.readOps(data)
	case types.ApplyPatchType:
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, err
		}
		err = doc.readObject(data)
		doc.fromBuiltObject = doc.expected.uid == "" || doc.lacksCreationTime()
		return doc, err
	case types.MergePatchType, types.StrategicMergePatchType:
		err = doc.readObject(data)
		// client.Merge sends the whole object. client.MergeFrom sends what differs, so with a built
		// object it sets the stored creation time to null.
		doc.fromBuiltObject = (patch == client.Merge && doc.lacksCreationTime()) || string(doc.metadata["creationTimestamp"]) == "null"
		return doc, err
	default:
		return nil, fmt.Errorf("its type is %s", doc.kind)
	}
}

func (d *document) lacksCreationTime() bool {
	created := d.metadata["creationTimestamp"]
	return created == nil || string(created) == "null"
}

func (f fieldSet) decode(name string, into any) error {
	if raw, ok := f[name]; ok {
		return json.Unmarshal(raw, into)
	}
	return nil
}

func (d *document) readObject(data []byte) error {
	if err := json.Unmarshal(data, &d.top); err != nil {
		return err
	}
	if d.top == nil {
		return errors.New("it is not an object")
	}
	if err := d.top.decode("metadata", &d.metadata); err != nil {
		return err
	}
	if d.metadata == nil {
		d.metadata = fieldSet{}
	}
	for _, directive := range []string{"$patch", "$retainKeys"} {
		if d.top[directive] != nil || d.metadata[directive] != nil {
			return fmt.Errorf("its %s directive could drop the guard or the controller", directive)
		}
	}
	return errors.Join(d.metadata.decode("uid", &d.expected.uid), d.metadata.decode("resourceVersion", &d.expected.version))
}

func (d *document) readOps(data []byte) error {
	err := json.Unmarshal(data, &d.ops)
	for _, op := range d.ops {
		var verb, path, from string
		err = errors.Join(err, op.decode("op", &verb), op.decode("path", &path), op.decode("from", &from))
		if verb != "test" {
			d.changedPaths = append(d.changedPaths, path)
		}
		if verb == "move" {
			d.changedPaths = append(d.changedPaths, from)
		}
		if verb == "add" || verb == "replace" {
			switch path {
			case "/metadata/uid":
				err = errors.Join(err, op.decode("value", &d.expected.uid))
			case "/metadata/resourceVersion":
				err = errors.Join(err, op.decode("value", &d.expected.version))
			}
		}
	}
	return err
}

// checkKeepsOwner keeps a patch from changing a child's owner by accident.
func (k *call) checkKeepsOwner(d *document) error {
	if k.labeled() {
		if err := k.checkMarks(d); err != nil {
			return err
		}
	}
	changesReferences := d.metadata["ownerReferences"] != nil || d.touches("/metadata/ownerReferences")
	switch {
	case !changesReferences, d.kind == types.ApplyPatchType, k.isOwner():
		return nil
	case d.kind == types.MergePatchType:
		return k.setReferences(d, !d.fromBuiltObject)
	default:
		return k.refuse(Unsupported, "only Release, a merge patch, an update or an apply may change its ownerReferences")
	}
}

// touches reports whether a JSON patch changes the value at pointer, a part of it, or an object that
// contains it.
func (d *document) touches(pointer string) bool {
	return slices.ContainsFunc(d.changedPaths, func(path string) bool {
		return strings.HasPrefix(path+"/", pointer+"/") || strings.HasPrefix(pointer+"/", path+"/")
	})
}

// setReferences applies [call.referencesToWrite] to a patch that is a JSON object.
func (k *call) setReferences(d *document, edited bool) error {
	var refs []metav1.OwnerReference
	if err := d.metadata.decode("ownerReferences", &refs); err != nil {
		return k.refuse(Unsupported, "its ownerReferences: %v", err)
	}
	refs, err := k.referencesToWrite(refs, edited)
	if !k.labeled() {
		d.metadata["ownerReferences"] = encode(refs)
	}
	return err
}

// guarded returns the patch with id as its precondition. The resourceVersion is essential, because
// a patch of a custom resource's scale ignores the UID.
func (d *document) guarded(id identity) client.Patch {
	if d.kind == types.JSONPatchType {
		// Add these operations last, so that no other undoes them. A "test" operation would fail as
		// Invalid instead of Conflict.
		set := func(path, value string) fieldSet {
			return fieldSet{"op": encode("add"), "path": encode(path), "value": encode(value)}
		}
		return client.RawPatch(d.kind, encode(append(slices.Clip(d.ops), set("/metadata/uid", string(id.uid)), set("/metadata/resourceVersion", id.version))))
	}
	top, metadata := maps.Clone(d.top), maps.Clone(d.metadata)
	if metadata["resourceVersion"] = encode(id.version); id.uid != "" {
		metadata["uid"] = encode(id.uid)
	}
	top["metadata"] = encode(metadata)
	return client.RawPatch(d.kind, encode(top))
}
