// Package managed runs a controller-runtime manager as a candidate's work.
package managed

import (
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/candidate"
)

// Work returns work that creates a new manager in each term, because a manager cannot be started
// twice, and calls setup to add the controllers. In a reconcile, [candidate.TermFrom] gets the term
// from the context. With [candidate.Config.Fenced], the manager's clients name the term, unless options
// give them an HTTP client of your own.
//
// Work turns the manager's own leader election off. The manager waits for its controllers however
// long they take to stop, so that the Lease is not released while one still runs. Its base context
// has the values of the term's context. It serves no health probes or pprof, and serves metrics and
// webhooks only during a term: serve them from another manager. A manager does not stop before its
// caches have synced, so one that cannot list a kind keeps the Lease.
func Work(server *rest.Config, options manager.Options, setup func(context.Context, manager.Manager) error) candidate.Work {
	return func(ctx context.Context, term *candidate.Term) error {
		o := options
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
		base, halt := context.WithCancel(context.WithoutCancel(ctx))
		defer halt()
		o.BaseContext = func() context.Context { return base }
		mgr, err := manager.New(term.RESTConfig(server), o)
		if err == nil {
			err = setup(ctx, mgr)
		}
		if err != nil {
			return err
		}
		// A manager normally stops its groups of runnables one after another. Once the term is lost
		// there is no time for that, so cancel them all through the base context. Wait until the caches
		// have synced, though, or Start would never return.
		defer context.AfterFunc(ctx, func() {
			if errors.Is(context.Cause(ctx), candidate.ErrLost) {
				select {
				case <-mgr.Elected():
					halt()
				case <-base.Done():
				}
			}
		})()
		return mgr.Start(ctx)
	}
}
