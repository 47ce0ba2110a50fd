package ownership

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A name is a kind, namespace and name. Different objects can have it at different times.
type name struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

// A view is a kind in one Go type: typed, unstructured or metadata only. A cache has an informer
// for each view, and one can lag behind another.
type view struct {
	gvk  schema.GroupVersionKind
	form reflect.Type
}

func viewOf(gvk schema.GroupVersionKind, obj client.Object) view {
	return view{gvk, reflect.TypeOf(obj).Elem()}
}

// blank returns an empty object. Decoding into an object that was used before would keep old values
// in the fields that the reply omits.
func (v view) blank() client.Object {
	obj := reflect.New(v.form).Interface().(client.Object)
	obj.GetObjectKind().SetGroupVersionKind(v.gvk)
	return obj
}

// A target is a name, with the view in which the caller reads it.
type target struct {
	name
	view
}

func (g *Guard) locate(obj client.Object, key client.ObjectKey) (target, error) {
	gvk, err := g.client.GroupVersionKindFor(obj)
	if err != nil {
		return target{}, err
	}
	namespaced, err := g.client.IsObjectNamespaced(obj)
	if meta.IsNoMatchError(err) {
		// The mapper of controller-runtime's fake client knows no kind. A real client fails with this
		// error itself, when it is used.
		namespaced, err = true, nil
	}
	if !namespaced {
		key.Namespace = ""
	}
	return target{name{gvk.GroupKind(), key}, viewOf(gvk, obj)}, err
}

// fill makes obj a shallow copy of from, which must have the same type and not be used again.
func fill(obj, from client.Object) { reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(from).Elem()) }
