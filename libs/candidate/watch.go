package candidate

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// watchOne calls changed whenever the named object is created, updated or deleted, until ctx ends.
// For a deletion it passes the zero value. synced reports whether the initial list is complete.
func watchOne[T, List runtime.Object](
	ctx context.Context, tasks *sync.WaitGroup, name string, kind T, changed func(T),
	list func(context.Context, metav1.ListOptions) (List, error), open func(context.Context, metav1.ListOptions) (watch.Interface, error),
) (synced func() bool) {
	only := fields.OneTermEqualSelector("metadata.name", name).String()
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: kind,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				o.FieldSelector = only
				return list(ctx, o)
			},
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
				o.FieldSelector = only
				return open(ctx, o)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { changed(obj.(T)) },
			UpdateFunc: func(_, obj any) { changed(obj.(T)) },
			DeleteFunc: func(any) { changed(*new(T)) },
		},
	})
	tasks.Go(func() { informer.RunWithContext(ctx) })
	return informer.HasSynced
}

// A mailbox is a channel that keeps only the newest value. It is for one sender and one receiver.
type mailbox[T any] chan T

func (m mailbox[T]) put(value T) {
	select {
	case <-m:
	default:
	}
	m <- value
}
