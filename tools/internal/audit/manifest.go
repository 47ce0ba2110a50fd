package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/yaml"
)

type object = unstructured.Unstructured

// describe returns KIND/NAME.
func describe(o *object) string { return o.GetKind() + "/" + o.GetName() }

func describeAll(objects []*object) string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = describe(o)
	}
	return strings.Join(names, ", ")
}

// A Manifest is the owner to audit, and the objects that it needs, such as a Secret.
type Manifest struct {
	owner      *object
	supporting []*object
}

func (m Manifest) all() []*object { return append(slices.Clone(m.supporting), m.owner) }

// supportingKinds are not taken for the owner when a file has several objects.
var supportingKinds = []string{
	"ConfigMap", "Secret", "ServiceAccount", "Service", "PersistentVolumeClaim", "LimitRange", "ResourceQuota", "Namespace",
	"Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io", "NetworkPolicy.networking.k8s.io",
}

// ReadManifest reads YAML documents or JSON. If it is not plain which object is the owner, owner
// must name it, as KIND or KIND/NAME.
func ReadManifest(file io.Reader, owner string) (Manifest, error) {
	objects, err := readObjects(file)
	if err != nil {
		return Manifest{}, err
	}
	candidates := slices.DeleteFunc(slices.Clone(objects), func(o *object) bool {
		if owner != "" {
			return !strings.EqualFold(owner, o.GetKind()) && !strings.EqualFold(owner, describe(o))
		}
		return len(objects) > 1 && slices.Contains(supportingKinds, o.GroupVersionKind().GroupKind().String())
	})
	switch {
	case len(objects) == 0:
		return Manifest{}, errors.New("it has no object")
	case len(candidates) == 0 && owner != "":
		return Manifest{}, fmt.Errorf("--owner %s matches none of %s", owner, describeAll(objects))
	case len(candidates) != 1:
		return Manifest{}, fmt.Errorf("name the resource to audit with --owner KIND/NAME: it has %s", describeAll(objects))
	}
	return Manifest{candidates[0], slices.DeleteFunc(objects, func(o *object) bool { return o == candidates[0] })}, nil
}

func readObjects(file io.Reader) (objects []*object, _ error) {
	documents := yamlv3.NewDecoder(file)
	for n := 1; ; n++ {
		content, err := nextDocument(documents)
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err == nil {
			objects, err = appendObjects(objects, content)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
	}
}

// nextDocument refuses a repeated key, and otherwise gives values the types that kubectl would.
func nextDocument(documents *yamlv3.Decoder) (content any, _ error) {
	var document yamlv3.Node
	if err := documents.Decode(&document); err != nil {
		return nil, err
	}
	text, err := yamlv3.Marshal(&document)
	if err := cmp.Or(err, document.Decode(new(any))); err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(text, &content)
	return content, err
}

// appendObjects appends the object in a document, or the items of a List.
func appendObjects(objects []*object, content any) (_ []*object, err error) {
	if content == nil { // The document has only comments.
		return objects, nil
	}
	fields, _ := content.(map[string]any)
	o := &object{Object: fields}
	if o.GetKind() == "" || o.GroupVersionKind().Version == "" {
		return nil, errors.New("it is not a Kubernetes object: it needs apiVersion and kind")
	}
	if items, ok := fields["items"].([]any); ok && strings.HasSuffix(o.GetKind(), "List") {
		for i, item := range items {
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return objects, nil
	}
	// Each round must give the owner the same name, so the server cannot generate it.
	if o.GetName() == "" && o.GetGenerateName() != "" {
		o.SetName(o.GetGenerateName() + rand.String(5))
	}
	if o.GetName() == "" {
		return nil, fmt.Errorf("the %s needs a metadata.name that is a string", o.GetKind())
	}
	if slices.ContainsFunc(objects, func(earlier *object) bool { return sameName(earlier, o) }) {
		return nil, fmt.Errorf("%s appears twice", describe(o))
	}
	return append(objects, creatable(o)), nil
}

func sameName(a, b *object) bool {
	return a.GetName() == b.GetName() && a.GroupVersionKind().GroupKind() == b.GroupVersionKind().GroupKind()
}

// creatable returns a copy without the namespace, and without what a server or a controller adds.
func creatable(o *object) *object {
	o = o.DeepCopy()
	delete(o.Object, "status")
	for _, field := range []string{
		"namespace", "generateName", "uid", "resourceVersion", "generation", "selfLink", "managedFields", "ownerReferences",
		"finalizers", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o
}
