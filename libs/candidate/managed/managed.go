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

// Work makes a manager in each term, as one cannot be started twice, and has setup add the
// controllers. [candidate.TermFrom] finds the term in a reconcile's context.
//
// The manager's own election is turned off, and it waits for its controllers however long
// they take, so that the Lease is not released while one still runs. Its base context is
// the term's. It serves no probes or profiles, and metrics and webhooks only during a term:
// serve them from another manager. A manager does not stop before its caches have filled, so
// one that cannot list a kind keeps the Lease.
func Work(server *rest.Config, options manager.Options, setup func(context.Context, manager.Manager) error) candidate.Work {
	return func(ctx context.Context, _ *candidate.Term) error {
		o := options
		// A manager writes its defaults into these.
		o.Cache.DefaultNamespaces, o.Cache.ByObject = maps.Clone(o.Cache.DefaultNamespaces), maps.Clone(o.Cache.ByObject)
		if o.Client.Cache != nil {
			o.Client.Cache = ptr.To(*o.Client.Cache)
		}
		o.LeaderElection, o.GracefulShutdownTimeout = false, ptr.To[time.Duration](-1)
		o.Controller.SkipNameValidation = ptr.To(true) // The last term has used the names.
		// Making a manager binds these, and one that is never started would keep them from the next.
		o.HealthProbeBindAddress, o.PprofBindAddress = "0", "0"
		base, halt := context.WithCancel(context.WithoutCancel(ctx))
		defer halt()
		o.BaseContext = func() context.Context { return base }
		mgr, err := manager.New(server, o)
		if err == nil {
			err = setup(ctx, mgr)
		}
		if err != nil {
			return err
		}
		// A manager stops one group of runnables after another, and after a loss there is no time
		// for that. Halting it before its caches have filled would keep it from returning.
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
