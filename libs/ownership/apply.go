package ownership

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// onlyCreate is the precondition of an apply that may create an object but not change one. The
// server compares an applied resourceVersion only if the object exists, and no object has this
// version. A Create request would not do instead: the fields would belong to a different field
// manager, and later applies could neither change nor drop them.
var onlyCreate = identity{version: "9223372036854775807"}

// Apply applies a configuration to a child, with the owner as its controller. It creates the child
// if no object has that name. It can also change the owner.
func (c *Client) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	obj, patch, err := c.configAsPatch(config)
	if err != nil {
		return err
	}
	return c.do(ctx, "apply", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		k.dryRun = len(new(client.ApplyOptions).ApplyOptions(opts).DryRun) > 0
		send := func(patch client.Patch) error {
			result, err := unstructuredFrom(patch)
			if err == nil {
				err = k.recordWrite(result, c.guard.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(result), opts...))
			}
			if err != nil {
				return err
			}
			return json.Unmarshal(encode(result), config)
		}
		doc, err := k.readPatch(patch, obj)
		if err != nil {
			return err
		}
		return k.apply(ctx, obj, doc, send)
	})
}

func (k *call) apply(ctx context.Context, obj client.Object, doc *document, send func(client.Patch) error) error {
	sendGuarded := func(s observation) error { return send(doc.guarded(s.identity)) }
	if k.isOwner() {
		return k.guardedWrite(ctx, doc.expected, obj, sendGuarded) // It never creates the owner again.
	}
	if err := k.setReferences(doc, !doc.fromBuiltObject); err != nil {
		return err
	}
	if k.labeled() {
		if err := k.applyMarks(doc); err != nil {
			return err
		}
	}
	s, err := k.lastObserved(ctx)
	if err != nil {
		return err
	}
	mayCreate := doc.expected == (identity{})
	create := func() (taken bool, err error) {
		if err := k.checkMayCreate(ctx); err != nil {
			return false, err
		}
		err = send(doc.guarded(onlyCreate))
		return apierrors.IsConflict(err), err
	}
	if !s.exists() && mayCreate {
		if taken, err := create(); !taken {
			return err
		}
		// An object with this name exists after all. It may be our own child.
	}
	switch err = k.guardedWrite(ctx, doc.expected, obj, sendGuarded); {
	case !apierrors.IsNotFound(err):
		return err
	case mayCreate:
		_, err = create()
		return err
	default:
		return k.refuse(Changed, "it has been deleted; try again without its UID and resourceVersion")
	}
}

// configAsPatch returns a configuration as a patch. It also returns an empty object with the same
// name, in the Go type that the caller probably uses for its own reads, so that reading it starts
// no second informer.
func (c *Client) configAsPatch(config runtime.ApplyConfiguration) (client.Object, client.Patch, error) {
	data, err := json.Marshal(config)
	if err != nil {
		return nil, nil, err
	}
	patch := client.RawPatch(types.ApplyPatchType, data)
	u, err := unstructuredFrom(patch)
	if err != nil {
		return nil, nil, err
	}
	if _, ok := config.(runtime.Unstructured); ok || !c.Scheme().Recognizes(u.GroupVersionKind()) {
		return u, patch, nil
	}
	obj, err := c.typed(u.GroupVersionKind())
	if err != nil {
		return nil, nil, err
	}
	obj.SetName(u.GetName())
	obj.SetNamespace(u.GetNamespace())
	obj.SetUID(u.GetUID())
	return obj, patch, nil
}

func unstructuredFrom(raw client.Patch) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	data, err := raw.Data(nil)
	if err == nil {
		err = u.UnmarshalJSON(data)
	}
	return u, err
}
