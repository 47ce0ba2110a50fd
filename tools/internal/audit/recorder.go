package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// A recorder watches every kind in the namespace. Its history advances only in await and drain,
// so it needs no lock.
type recorder struct {
	history
	// unwatched has the reason for each resource that could not be listed.
	unwatched map[resource]error

	events  chan watch.Event
	broken  error // why the history has a gap
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// startRecorder returns once nothing that is created from then on can be missed. The watches outlast
// ctx, because the clean-up after an interrupt needs them. Call stop to end them.
func startRecorder(ctx context.Context, c *cluster) (*recorder, error) {
	// client-go would log each reconnect. What matters of those arrives as an event.
	watching, cancel := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	r := &recorder{unwatched: map[resource]error{}, events: make(chan watch.Event, 1024), cancel: cancel}
	errs := make([]error, len(c.watchable))
	var starting sync.WaitGroup
	turns := make(chan struct{}, 32) // A cluster can have hundreds of kinds.
	for i, resource := range c.watchable {
		starting.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			errs[i] = r.watch(ctx, watching, c, resource)
		})
	}
	starting.Wait()
	for i, err := range errs {
		if err != nil {
			r.unwatched[c.watchable[i]] = err
		}
	}
	if ctx.Err() != nil {
		r.stop()
		return nil, context.Cause(ctx)
	}
	return r, nil
}

func (r *recorder) watch(ctx, watching context.Context, c *cluster, resource resource) error {
	list, err := c.client(resource).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	client := c.watches.Resource(resource.GroupVersionResource).Namespace(c.namespace)
	watcher, err := watchtools.NewRetryWatcherWithContext(watching, list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: client.Watch})
	if err != nil {
		return err
	}
	r.running.Go(func() {
		for event := range watcher.ResultChan() {
			select {
			case r.events <- event:
			case <-watching.Done():
			}
		}
	})
	return nil
}

func (r *recorder) stop() {
	r.cancel()
	r.running.Wait()
}

// apply adds an event to the history, and returns the record that it changed, or nil.
func (r *recorder) apply(event watch.Event) *record {
	if o, ok := event.Object.(*object); ok && event.Type != watch.Error {
		return r.add(event.Type, o)
	}
	r.broken = fmt.Errorf("a watch has failed, so changes could go unseen: %w", apierrors.FromObject(event.Object))
	return nil
}

// drain applies the events that have arrived.
func (r *recorder) drain() {
	for range len(r.events) {
		r.apply(<-r.events)
	}
}

// A waiter waits until a condition is true, and then until there has been no activity for settle.
// Each of the two parts takes at most timeout.
type waiter struct {
	settle, timeout time.Duration
	// withStatus makes a change of status count as activity.
	withStatus bool
}

// deadline returns when the wait ends if nothing more happens. met is when the condition became
// true, or zero.
func (w waiter) deadline(start, met, activity time.Time) time.Time {
	if met.IsZero() {
		return start.Add(w.timeout)
	}
	return met.Add(min(max(activity.Sub(met), 0)+w.settle, w.timeout))
}

// await records events until the waiter is done, and reports whether the condition became true.
func (r *recorder) await(ctx context.Context, w waiter, condition func() bool) (bool, error) {
	var met, activity time.Time
	for start := time.Now(); r.broken == nil; {
		if met.IsZero() && condition() {
			met = time.Now()
		}
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case event := <-r.events:
			if changed := r.apply(event); changed != nil && r.isActivity(changed, w.withStatus) {
				activity = time.Now()
			}
		case <-time.After(time.Until(w.deadline(start, met, activity))):
			if len(r.events) == 0 {
				return !met.IsZero(), nil
			}
		}
	}
	return false, r.broken
}

// catchUp reads each object from the API server, and waits until its record is as recent. So a watch
// that lags, or a server that has gone silent, is never taken for an operator that did nothing.
func (r *recorder) catchUp(ctx context.Context, c *cluster, timeout time.Duration, records ...*record) error {
	for _, record := range records {
		now, err := c.current(ctx, record.first())
		if err != nil {
			return err
		}
		caughtUp, err := r.await(ctx, waiter{timeout: timeout}, func() bool {
			return record.gone || (now != nil && slices.ContainsFunc(record.versions, func(o *object) bool { return o.GetResourceVersion() == now.GetResourceVersion() }))
		})
		if err != nil {
			return err
		} else if !caughtUp {
			return fmt.Errorf("the watch has not reported the last change to %s: %w", describe(record.first()), context.DeadlineExceeded)
		}
	}
	return nil
}
