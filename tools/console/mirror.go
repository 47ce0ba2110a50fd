package console

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// A watched is an informer for a resource that may not exist, or that this user may not read.
type watched struct {
	resource schema.GroupVersionResource
	informer cache.SharedInformer
	synced   func() bool

	mu      sync.Mutex
	refusal error // NotFound or Forbidden, from the last attempt that failed
}

func newWatched[List runtime.Object](
	resource schema.GroupVersionResource, only metav1.ListOptions,
	list func(context.Context, metav1.ListOptions) (List, error), open func(context.Context, metav1.ListOptions) (watch.Interface, error),
) *watched {
	narrow := func(o metav1.ListOptions) metav1.ListOptions {
		o.FieldSelector, o.LabelSelector = only.FieldSelector, only.LabelSelector
		return o
	}
	return &watched{resource: resource, informer: cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return list(ctx, narrow(o)) },
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) { return open(ctx, narrow(o)) },
	}, nil, 0)}
}

// run returns when ctx ends, or with an error that leaves the copy out of date.
func (w *watched) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// This fails only once the informer runs.
	_ = w.informer.SetWatchErrorHandlerWithContext(func(_ context.Context, _ *cache.Reflector, err error) {
		if w.synced() || (!apierrors.IsNotFound(err) && !apierrors.IsForbidden(err)) {
			fail(fmt.Errorf("watch %s: %w", w.resource.Resource, err))
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.refusal = err
	})
	w.informer.RunWithContext(ctx)
	return context.Cause(ctx)
}

// starting reports whether the first list has been neither read nor refused.
func (w *watched) starting() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.synced() && w.refusal == nil
}

func (w *watched) forbidden() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.synced() && apierrors.IsForbidden(w.refusal)
}

// A mirror has a watched resource's objects as Go values, by "namespace/name".
type mirror[T any] struct {
	*watched
	objects map[string]*T // guarded by watched.mu
}

// newMirror calls changed, unless that is nil, with each new state of an object. It is nil for a deleted one.
func newMirror[T any](w *watched, changed func(key string, object *T, listed bool)) *mirror[T] {
	m := &mirror[T]{w, map[string]*T{}}
	set := func(item any, deleted, listed bool) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(item)
		object, _ := item.(*T)
		if fields, ok := item.(*unstructured.Unstructured); ok {
			object = new(T)
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields.Object, object) // The server has validated it.
		}
		w.mu.Lock()
		if m.objects[key] = object; deleted {
			delete(m.objects, key)
			object = nil
		}
		w.mu.Unlock()
		if changed != nil {
			changed(key, object, listed)
		}
	}
	// This fails only once the informer has stopped.
	registration, _ := w.informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(item any, listed bool) { set(item, false, listed) },
		UpdateFunc: func(_, item any) { set(item, false, false) },
		DeleteFunc: func(item any) { set(item, true, false) },
	})
	w.synced = registration.HasSynced
	return m
}

// list returns the objects in the order of their keys. Do not modify them.
func (m *mirror[T]) list() (objects []*T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		objects = append(objects, m.objects[key])
	}
	return objects
}

func (m *mirror[T]) has(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.objects[key] != nil
}
