package apiserver

import (
	"context"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Dump writes a namespace's objects of some kinds to a file. Owners' kinds must come first.
func (s *Server) Dump(ctx context.Context, namespace, path string, kinds ...client.Object) error {
	var all []unstructured.Unstructured
	for _, kind := range kinds {
		gvk, err := s.Client.GroupVersionKindFor(kind)
		if err != nil {
			return err
		}
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(gvk)
		if err := s.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return err
		}
		all = append(all, list.Items...)
	}
	for i := range all {
		all[i].SetManagedFields(nil)
	}
	text, err := yaml.Marshal(all)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Restore creates what Dump wrote, with its status. It fails on a field that the server no
// longer knows.
func (s *Server) Restore(ctx context.Context, namespace, path string) error {
	var all []unstructured.Unstructured
	text, err := os.ReadFile(path) //nolint:gosec // A test's own fixture.
	if err == nil {
		err = yaml.Unmarshal(text, &all)
	}
	uids, strict := map[types.UID]types.UID{}, client.FieldValidation("Strict")
	for i := 0; i < len(all) && err == nil; i++ {
		obj := &all[i]
		uid, owners, status := obj.GetUID(), obj.GetOwnerReferences(), obj.Object["status"]
		for i := range owners {
			owners[i].UID = uids[owners[i].UID]
		}
		obj.SetOwnerReferences(owners)
		obj.SetNamespace(namespace)
		obj.SetResourceVersion("")
		if err = s.Client.Create(ctx, obj, strict); err == nil && status != nil {
			obj.Object["status"] = status
			err = s.Client.Status().Update(ctx, obj, strict)
		}
		uids[uid] = obj.GetUID()
	}
	return err
}
