package ownership

import (
	"cmp"
	"context"
	"encoding/json"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Status writes the status of a child, or of the owner.
func (c *Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource reads and writes a subresource of a child, or of the owner. On a child, Create
// accepts only a *policyv1.Eviction, because the other subresources that support Create take no
// preconditions.
func (c *Client) SubResource(name string) client.SubResourceClient {
	return subResource{c, c.guard.client.SubResource(name), name}
}

type subResource struct {
	c     *Client
	plain client.SubResourceClient
	name  string
}

// recordWrite records the outcome of a write. Only a status write returns the whole object. The
// reply for any other subresource has the object's version, but not its ownerReferences.
func (s subResource) recordWrite(k *call, answer client.Object, err error) error {
	if err != nil || k.dryRun || s.name == "status" {
		return k.recordWrite(answer, err)
	}
	if k.forget(k.name); answer.GetResourceVersion() != "" {
		k.guard.writes.add(k.ref.UID, k.name, &write{identity: identityOf(answer)})
	}
	return nil
}

func (s subResource) Get(ctx context.Context, obj, sub client.Object, opts ...client.SubResourceGetOption) error {
	return s.c.do(ctx, "get", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		found := sub.DeepCopyObject().(client.Object)
		if err := s.plain.Get(ctx, obj, found, opts...); err != nil {
			return err
		}
		// A subresource has its object's UID and version but no ownerReferences, so check the object.
		if !k.isOwner() {
			if _, err := k.verifyOwned(ctx, identityOf(found), found); err != nil {
				return err
			}
		} else if err := k.checkIsOwner(found.GetUID()); err != nil {
			return err
		}
		fill(sub, found)
		return nil
	})
}

func (s subResource) Create(ctx context.Context, obj, sub client.Object, opts ...client.SubResourceCreateOption) error {
	return s.c.do(ctx, "create", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		eviction, ok := sub.(*policyv1.Eviction)
		if !ok && k.isOwner() {
			// The request takes no preconditions, so check just before it.
			_, now, err := k.readLive(ctx, k.target)
			if err = cmp.Or(err, k.checkIsOwner(now.uid)); err != nil {
				return err
			}
			return s.plain.Create(ctx, obj, sub, opts...)
		} else if !ok {
			return k.refuse(Unsupported, "a %T takes no preconditions; use a plain client", sub)
		}
		eviction = eviction.DeepCopy()
		o := cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
		k.dryRun = len(o.DryRun)+len(new(client.SubResourceCreateOptions).ApplyOptions(opts).DryRun) > 0
		return k.guardedWrite(ctx, expectedBy(obj, o.Preconditions), obj, func(owned observation) error {
			eviction.DeleteOptions, o.Preconditions = o, owned.preconditions()
			return k.recordDelete(owned, s.plain.Create(ctx, obj, eviction, opts...))
		})
	})
}

func (s subResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.c.do(ctx, "update", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		o := new(client.SubResourceUpdateOptions).ApplyOptions(opts)
		k.dryRun = len(o.DryRun) > 0
		body := cmp.Or(o.SubResourceBody, obj)
		return k.update(ctx, obj, body, func() error { return s.recordWrite(k, body, s.plain.Update(ctx, obj, opts...)) })
	})
}

func (s subResource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.c.do(ctx, "patch", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		o := new(client.SubResourcePatchOptions).ApplyOptions(opts)
		k.dryRun = len(o.DryRun) > 0
		body := cmp.Or(o.SubResourceBody, obj)
		return k.patch(ctx, obj, body, patch, func(patch client.Patch) error {
			return s.recordWrite(k, body, s.plain.Patch(ctx, obj, patch, opts...))
		})
	})
}

func (s subResource) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	o := &client.SubResourceApplyOptions{}
	o.ApplyOpts(opts)
	obj, patch, err := s.c.configAsPatch(config)
	hasSeparateBody := o.SubResourceBody != nil
	if err == nil && hasSeparateBody {
		_, patch, err = s.c.configAsPatch(o.SubResourceBody)
	}
	if err != nil {
		return err
	}
	return s.c.do(ctx, "apply", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		k.dryRun = len(o.DryRun) > 0
		return k.patch(ctx, obj, obj, patch, func(patch client.Patch) error {
			body, err := unstructuredFrom(patch)
			if err != nil {
				return err
			}
			guarded := client.ApplyConfigurationFromUnstructured(body)
			if !hasSeparateBody {
				if err := s.recordWrite(k, body, s.plain.Apply(ctx, guarded, opts...)); err != nil {
					return err
				}
				return json.Unmarshal(encode(body), config)
			}
			// The client decodes the reply into config, although the reply has the body's kind.
			o.SubResourceBody = guarded
			answer := &metav1.PartialObjectMetadata{}
			if err = s.plain.Apply(ctx, config, o); err == nil {
				err = json.Unmarshal(encode(config), answer)
			}
			return s.recordWrite(k, answer, err)
		})
	})
}
