package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/candidate"
)

// Start replaces mgr.Start. It runs mgr on every replica all the time, with its webhooks, probes and
// metrics, which gain the candidate's series. In each term it also runs a second manager, made from the
// same options as mgr, to which addControllers adds the controllers. See [Work] for that manager.
//
// Add no controller, or other runnable for the leader, to mgr itself: it would run on every replica.
// options must not turn on LeaderElection. In cfg, Lease defaults to options.LeaderElectionID,
// Namespace to options.LeaderElectionNamespace or else the pod's, and Name to the host name.
//
// The replica stands only once its controllers have listed what they watch, in a trial in which nothing
// is reconciled. So addControllers is called once for each trial, and once in each term. It must make
// the controllers' field indexes, sources and other caches anew each time. If a term's manager fails, so
// does Start.
func Start(ctx context.Context, mgr manager.Manager, options manager.Options, cfg candidate.Config, addControllers func(context.Context, manager.Manager) error) error {
	if options.LeaderElection {
		return errors.New("managed: turn the option LeaderElection off, because the candidate holds the Lease")
	}
	if err := fillDefaults(&cfg, options); err != nil {
		return fmt.Errorf("managed: %w", err)
	}
	c, err := candidate.New(mgr.GetConfig(), cfg)
	if err == nil {
		err = serveMetrics(ctx)
	}
	if err != nil {
		return err
	}
	options.Metrics.BindAddress, options.WebhookServer, options.Scheme = "0", nil, mgr.GetScheme()
	// Making mgr has put its cache into the options. A term's client must read the term's cache.
	if reads := options.Client.Cache; reads != nil {
		options.Client.Cache = ptr.To(*reads)
		if _, isCache := reads.Reader.(cache.Cache); isCache {
			options.Client.Cache.Reader = nil
		}
	}

	// mgr outlives the work, whose last writes may need its webhooks.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	ctx, stopStanding := context.WithCancel(ctx)
	defer stopStanding()
	served := make(chan error, 1)
	go func() {
		served <- mgr.Start(serving)
		stopStanding()
	}()

	select {
	case <-mgr.Elected(): // Its caches have synced, and its webhooks are being served.
	case <-ctx.Done():
		// Do not wait for mgr. It cannot be stopped before its caches have synced.
		select {
		case err = <-served:
		default:
		}
		return err
	}
	controllers := controllers{mgr.GetConfig(), options, addControllers}
	if err = controllers.awaitTrial(ctx, cfg.Logger); err == nil && ctx.Err() == nil {
		err = c.Run(ctx, controllers.work)
	}
	stopServing()
	return errors.Join(err, <-served)
}

func fillDefaults(cfg *candidate.Config, options manager.Options) (err error) {
	host, _ := os.Hostname()
	cfg.Name, cfg.Lease, cfg.Logger = cmp.Or(cfg.Name, strings.ToLower(host)), cmp.Or(cfg.Lease, options.LeaderElectionID), cmp.Or(cfg.Logger, slog.Default())
	cfg.StopTimeout = cmp.Or(cfg.StopTimeout, ptr.Deref(options.GracefulShutdownTimeout, 0))
	if cfg.Namespace = cmp.Or(cfg.Namespace, options.LeaderElectionNamespace); cfg.Namespace == "" {
		cfg.Namespace, _, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).Namespace()
	}
	return err
}

// controllers is what it takes to make the manager for a term.
type controllers struct {
	server  *rest.Config
	options manager.Options
	add     func(context.Context, manager.Manager) error
}

func (c *controllers) work(ctx context.Context, term *candidate.Term) error {
	return runManager(ctx, term.RESTConfig(c.server), c.options, c.add)
}
