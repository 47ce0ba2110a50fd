package managed

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// awaitTrial returns once a trial has passed or ctx has ended. It fails only if no trial ever could pass.
func (c *controllers) awaitTrial(ctx context.Context, log *slog.Logger) error {
	for {
		notReady, err := c.try(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The trial was only interrupted.
		}
		if err != nil || notReady == nil {
			return err
		}
		log.WarnContext(ctx, "not a candidate, because the controllers cannot start; trying again", "error", notReady)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}

// try starts the controllers' watches, and stops them once they have synced.
func (c *controllers) try(ctx context.Context) (notReady, err error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options := termOptions(ctx, c.options)
	options.Controller.EnableWarmup = ptr.To(true)
	mgr, err := manager.New(c.server, options)
	if err != nil {
		return nil, err
	}
	trial := &trialManager{Manager: withCache{mgr, silentCache{mgr.GetCache()}}, caches: []cache.Cache{mgr.GetCache()}}
	if err := c.add(ctx, trial); err != nil {
		return nil, err
	}
	if trial.hasWebhooks {
		return nil, errors.New("managed: add webhooks to the manager that you pass to Start, so that every replica serves them")
	}

	syncing, endSyncing := context.WithTimeout(ctx, options.Controller.CacheSyncTimeout)
	defer endSyncing()
	for _, informers := range trial.caches {
		running.Go(func() { _ = informers.Start(ctx) }) // A cache that fails to start does not sync.
		if !informers.WaitForCacheSync(syncing) {
			return errors.New("a cache did not sync; the log says which kind it cannot list"), nil
		}
	}
	for _, warmup := range trial.warmups {
		if notReady := warmup(ctx); notReady != nil {
			return notReady, nil
		}
	}
	return nil, nil
}

// A trialManager starts nothing that is added to it. It notes the caches and the controllers.
type trialManager struct {
	manager.Manager
	caches      []cache.Cache
	warmups     []func(context.Context) error
	hasWebhooks bool
}

func (m *trialManager) Add(runnable manager.Runnable) error {
	switch r := runnable.(type) {
	case interface{ Warmup(context.Context) error }:
		m.warmups = append(m.warmups, r.Warmup)
	case interface{ GetCache() cache.Cache }: // another cluster
		m.caches = append(m.caches, r.GetCache())
	case cache.Cache:
		m.caches = append(m.caches, r)
	}
	return nil
}

func (m *trialManager) GetWebhookServer() webhook.Server {
	m.hasWebhooks = true
	return webhook.NewServer(webhook.Options{})
}

// A silentCache delivers no event to a controller. They would stay in its queue, and in that queue's
// metrics, which the controllers of later terms share.
type silentCache struct{ cache.Cache }

func (c silentCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, obj, opts...)
	return silentInformer{informer}, err
}

type silentInformer struct{ cache.Informer }

func (i silentInformer) AddEventHandlerWithOptions(_ toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.Informer.AddEventHandlerWithOptions(toolscache.ResourceEventHandlerFuncs{}, options)
}
