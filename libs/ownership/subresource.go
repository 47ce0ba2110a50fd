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

// SubResource reads and writes a subresource of a child, or of the owner. Of those that
// are created, only a *policyv1.Eviction can be guarded; the others are refused.
func (c *Client) SubResource(name string) client.SubResourceClient {
	return subResource{c, c.guard.client.SubResource(name), name}
}

type subResource struct {
	c     *Client
	plain client.SubResourceClient
	name  string
}

// wrote takes the outcome of a write. Only a status is answered with the whole object. Any
// other answer has its version, but does not say who controls it.
func (s subResource) wrote(k *call, answer client.Object, err error) error {
	if err != nil || k.dryRun || s.name == "status" {
		return k.wrote(answer, err)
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
		// It has its object's identity, and does not say who controls that.
		if !k.isOwner() {
			if _, err := k.prove(ctx, identityOf(found), found); err != nil {
				return err
			}
		} else if uid := found.GetUID(); uid != "" && uid != k.ref.UID {
			return k.succeeded(uid)
		}
		fill(sub, found)
		return nil
	})
}

func (s subResource) Create(ctx context.Context, obj, sub client.Object, opts ...client.SubResourceCreateOption) error {
	return s.c.do(ctx, "create", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		if k.isOwner() {
			return s.plain.Create(ctx, obj, sub, opts...)
		}
		eviction, ok := sub.(*policyv1.Eviction)
		if !ok {
			return k.refuse(Unsupported, "a %T takes no preconditions; use a plain client", sub)
		}
		eviction = eviction.DeepCopy()
		o := cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
		proof, err := k.prove(ctx, meantBy(obj, o.Preconditions), obj)
		if err != nil {
			return err
		}
		k.dryRun = len(o.DryRun)+len(new(client.SubResourceCreateOptions).ApplyOptions(opts).DryRun) > 0
		eviction.DeleteOptions, o.Preconditions = o, proof.preconditions()
		return k.deleted(proof, s.plain.Create(ctx, obj, eviction, opts...))
	})
}

func (s subResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.c.do(ctx, "update", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		o := new(client.SubResourceUpdateOptions).ApplyOptions(opts)
		k.dryRun = len(o.DryRun) > 0
		body := cmp.Or(o.SubResourceBody, obj)
		return k.update(ctx, obj, body, func() error { return s.wrote(k, body, s.plain.Update(ctx, obj, opts...)) })
	})
}

func (s subResource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.c.do(ctx, "patch", obj, client.ObjectKeyFromObject(obj), func(ctx context.Context, k *call) error {
		o := new(client.SubResourcePatchOptions).ApplyOptions(opts)
		k.dryRun = len(o.DryRun) > 0
		body := cmp.Or(o.SubResourceBody, obj)
		return k.patch(ctx, obj, body, patch, func(patch client.Patch) error {
			return s.wrote(k, body, s.plain.Patch(ctx, obj, patch, opts...))
		})
	})
}

func (s subResource) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	o := &client.SubResourceApplyOptions{}
	o.ApplyOpts(opts)
	obj, patch, err := s.c.openConfig(config)
	ownBody := o.SubResourceBody != nil
	if err == nil && ownBody {
		_, patch, err = s.c.openConfig(o.SubResourceBody)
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
			if !ownBody {
				if err := s.wrote(k, body, s.plain.Apply(ctx, guarded, opts...)); err != nil {
					return err
				}
				return json.Unmarshal(encode(body), config)
			}
			// The answer goes into config, although it is of the body's kind.
			o.SubResourceBody = guarded
			answer := &metav1.PartialObjectMetadata{}
			if err = s.plain.Apply(ctx, config, o); err == nil {
				err = json.Unmarshal(encode(config), answer)
			}
			return s.wrote(k, answer, err)
		})
	})
}
