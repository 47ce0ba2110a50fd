// Package managed runs a controller-runtime manager's controllers as a candidate's work. Most programs
// call [Start] in place of their manager's Start.
package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/candidate"
)

// defaultSyncTimeout is controller-runtime's.
const defaultSyncTimeout = 2 * time.Minute

// Work returns work that creates a new manager in each term, because a manager cannot be started
// twice, and calls setup to add the controllers. In a reconcile, [candidate.TermFrom] gets the term
// from the context. The manager's clients are made from [candidate.Term.RESTConfig], unless options
// give them an HTTP client of your own.
//
// Work turns the manager's own leader election off. The manager waits for its controllers to stop for
// as long as [candidate.Config.StopTimeout] allows, so that the Lease is not released while one still
// runs. Its base context has the values of the term's context. If its caches do not sync within
// options.Controller.CacheSyncTimeout, the work fails.
//
// The manager serves no health probes or pprof, and serves metrics and webhooks only during a term.
// Work logs a warning about such options. [Start] serves them all the time.
func Work(server *rest.Config, options manager.Options, setup func(context.Context, manager.Manager) error) candidate.Work {
	warnOfOptions(options)
	var webhooks *sharedWebhookServer
	if options.WebhookServer != nil {
		webhooks = &sharedWebhookServer{Server: options.WebhookServer}
	}
	return func(ctx context.Context, term *candidate.Term) error {
		o := options
		if webhooks != nil {
			o.WebhookServer = webhooks.newTerm()
		}
		return runManager(ctx, term.RESTConfig(server), o, setup)
	}
}

func warnOfOptions(o manager.Options) {
	for _, option := range []struct {
		set     bool
		warning string
	}{
		{cmp.Or(o.HealthProbeBindAddress, "0") != "0", "ignores HealthProbeBindAddress"},
		{cmp.Or(o.PprofBindAddress, "0") != "0", "ignores PprofBindAddress"},
		{o.WebhookServer != nil, "serves webhooks only on the leader"},
		{o.Metrics.BindAddress != "0", "serves metrics only on the leader"},
	} {
		if option.set {
			slog.Warn("managed.Work " + option.warning + "; managed.Start serves them on every replica")
		}
	}
	if o.GracefulShutdownTimeout != nil {
		slog.Warn("managed.Work ignores GracefulShutdownTimeout; set candidate.Config.StopTimeout")
	}
}

// A termManager is a manager for one term, or for a trial. Its cache is started separately, because a
// manager that waits for its cache cannot be stopped.
type termManager struct {
	manager.Manager
	cache cache.Cache
	halt  context.CancelFunc // ends its base context
}

// GetCache returns the cache as options.NewCache made it.
func (m termManager) GetCache() cache.Cache { return m.cache }

// startedCache is a cache that someone else starts.
type startedCache struct{ cache.Cache }

func (startedCache) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func newTermManager(ctx context.Context, server *rest.Config, o manager.Options) (m termManager, err error) {
	// Copy these, because a manager writes its defaults into them.
	o.Cache.DefaultNamespaces, o.Cache.ByObject = maps.Clone(o.Cache.DefaultNamespaces), maps.Clone(o.Cache.ByObject)
	if o.Client.Cache != nil {
		o.Client.Cache = ptr.To(*o.Client.Cache)
	}
	o.LeaderElection, o.GracefulShutdownTimeout = false, ptr.To[time.Duration](-1)
	o.Controller.SkipNameValidation = ptr.To(true) // The previous term used the same controller names.
	// manager.New binds these ports. If the manager is then never started, they stay bound and the
	// next term cannot use them.
	o.HealthProbeBindAddress, o.PprofBindAddress = "0", "0"
	newCache := o.NewCache
	if newCache == nil {
		newCache = cache.New
	}
	o.NewCache = func(server *rest.Config, options cache.Options) (_ cache.Cache, err error) {
		m.cache, err = newCache(server, options)
		return startedCache{m.cache}, err
	}
	base, halt := context.WithCancel(context.WithoutCancel(ctx))
	o.BaseContext, m.halt = func() context.Context { return base }, halt
	if m.Manager, err = manager.New(server, o); err != nil {
		halt()
	}
	return m, err
}

// startCache starts the cache, and waits until the informers that it has so far have synced. The caller
// must call stop, even after an error.
func (m termManager) startCache(ctx context.Context, timeout time.Duration) (stop func(), err error) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	syncCtx, endSync := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the cache did not sync within %v; the log says which kind it cannot list", timeout))
	defer endSync()
	syncCtx, fail := context.WithCancelCause(syncCtx)
	var started sync.WaitGroup
	started.Go(func() { fail(m.cache.Start(running)) })
	stop = func() {
		cancel()
		started.Wait()
	}
	if !m.cache.WaitForCacheSync(syncCtx) {
		return stop, context.Cause(syncCtx)
	}
	return stop, nil
}

func runManager(ctx context.Context, server *rest.Config, o manager.Options, setup func(context.Context, manager.Manager) error) error {
	m, err := newTermManager(ctx, server, o)
	if err != nil {
		return err
	}
	defer m.halt()
	if err := setup(ctx, m); err != nil {
		return err
	}
	stopCache, err := m.startCache(ctx, cmp.Or(o.Controller.CacheSyncTimeout, defaultSyncTimeout))
	defer stopCache()
	if err != nil {
		return err
	}
	// A manager normally stops its groups of runnables one after another. Once the term is lost
	// there is no time for that, so cancel them all through the base context. Wait until they have
	// been started, though, or Start would never return.
	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), candidate.ErrLost) {
			select {
			case <-m.Elected():
				m.halt()
			case <-returned:
			}
		}
	})()
	return m.Start(ctx)
}
