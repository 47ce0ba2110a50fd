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

// termOptions returns the options for the manager of one term, or of a trial.
func termOptions(base context.Context, o manager.Options) manager.Options {
	// Copy these, because a manager writes its defaults into them.
	o.Cache.DefaultNamespaces, o.Cache.ByObject = maps.Clone(o.Cache.DefaultNamespaces), maps.Clone(o.Cache.ByObject)
	if o.Client.Cache != nil {
		o.Client.Cache = ptr.To(*o.Client.Cache)
	}
	o.LeaderElection, o.GracefulShutdownTimeout = false, ptr.To[time.Duration](-1)
	o.Controller.SkipNameValidation = ptr.To(true) // The previous term used the same controller names.
	o.Controller.CacheSyncTimeout = cmp.Or(o.Controller.CacheSyncTimeout, defaultSyncTimeout)
	// manager.New binds these ports. If the manager is then never started, they stay bound and the
	// next term cannot use them.
	o.HealthProbeBindAddress, o.PprofBindAddress = "0", "0"
	o.BaseContext = func() context.Context { return base }
	if o.NewCache == nil {
		o.NewCache = cache.New
	}
	return o
}

// withCache is a manager whose GetCache returns another cache than the one that it starts.
type withCache struct {
	manager.Manager
	cache cache.Cache
}

func (m withCache) GetCache() cache.Cache { return m.cache }

// An impatientCache lets its manager stop before it has synced. A manager's Start ignores its context,
// and spins, until WaitForCacheSync has returned true.
type impatientCache struct {
	cache.Cache
	term    context.Context
	timeout time.Duration
	giveUp  func() // stops the manager
}

func (c impatientCache) WaitForCacheSync(context.Context) bool {
	ctx, cancel := context.WithTimeout(c.term, c.timeout)
	defer cancel()
	if !c.Cache.WaitForCacheSync(ctx) {
		c.giveUp()
	}
	return true
}

func runManager(ctx context.Context, server *rest.Config, o manager.Options, setup func(context.Context, manager.Manager) error) error {
	// Ending base cancels all the runnables at once. Ending running stops one group after another.
	base, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer halt()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	o = termOptions(base, o)
	errNotSynced := fmt.Errorf("the cache did not sync within %v; the log says which kind it cannot list", o.Controller.CacheSyncTimeout)

	var m withCache
	newCache := o.NewCache
	o.NewCache = func(server *rest.Config, options cache.Options) (_ cache.Cache, err error) {
		m.cache, err = newCache(server, options)
		return impatientCache{m.cache, ctx, o.Controller.CacheSyncTimeout, func() {
			stop(errNotSynced)
			halt()
		}}, err
	}
	var err error
	if m.Manager, err = manager.New(server, o); err == nil {
		err = setup(ctx, m)
	}
	if err != nil {
		return err
	}
	// Once the term is lost there is no time to stop in order. Wait until the runnables have been
	// started, though, because Start would never return if another cache of theirs had not synced.
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), candidate.ErrLost) {
			select {
			case <-m.Elected():
				halt()
			case <-base.Done():
			}
		}
	})()
	if err = m.Start(running); errors.Is(context.Cause(running), errNotSynced) {
		return errNotSynced
	}
	return err
}
