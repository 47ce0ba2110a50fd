package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Render builds a kustomization under deploy/, with namespaces and CRDs first.
func (c *Cluster) Render(path string) (objects []*unstructured.Unstructured, err error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join(c.Checkout, "deploy", path))
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(built.Resources())
	if err == nil {
		err = json.Unmarshal(text, &objects)
	}
	return objects, err
}

// Apply creates or updates objects in order.
func (c *Cluster) Apply(ctx context.Context, objects []*unstructured.Unstructured, opts ...client.ApplyOption) error {
	opts = append(opts, client.FieldOwner("tenure-demo"), client.ForceOwnership)
	for _, object := range objects {
		object = object.DeepCopy()
		err := errors.Join(c.annotateImageID(object), c.keepReplicas(ctx, object))
		if err == nil {
			err = c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), opts...)
		}
		if err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// keepReplicas leaves a StatefulSet at its current size, because an etcd member must leave the
// cluster before its pod is removed.
func (c *Cluster) keepReplicas(ctx context.Context, object *unstructured.Unstructured) error {
	if object.GetKind() != "StatefulSet" {
		return nil
	}
	var live appsv1.StatefulSet
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), &live); err != nil {
		return client.IgnoreNotFound(err)
	}
	return unstructured.SetNestedField(object.Object, int64(*live.Spec.Replicas), "spec", "replicas")
}

// annotateImageID makes a workload roll out when its image was rebuilt under the same tag.
func (c *Cluster) annotateImageID(object *unstructured.Unstructured) error {
	containers, _, _ := unstructured.NestedSlice(object.Object, "spec", "template", "spec", "containers")
	if len(containers) == 0 {
		return nil
	}
	container, _ := containers[0].(map[string]any)
	image, _ := container["image"].(string)
	return unstructured.SetNestedField(object.Object, c.images[image], "spec", "template", "metadata", "annotations", "tenure.example.com/image-id")
}
