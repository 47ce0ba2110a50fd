package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/tenure/tenure/libs/candidate"
)

// minSyncTimeout is the least time that a term's caches get to sync.
const minSyncTimeout = 30 * time.Second

// Start replaces mgr.Start. It runs mgr on every replica all the time, with its webhooks, probes and
// metrics, which gain the candidate's series. In each term it also runs a second manager, made from the
// same options as mgr, to which addControllers adds the controllers. See [Work] for that manager.
//
// Add no controller to mgr itself, because it would run on every replica. options must not turn on
// LeaderElection. In cfg, Lease defaults to options.LeaderElectionID, Namespace to
// options.LeaderElectionNamespace or else the pod's, and Name to the host name.
//
// The replica stands only once its controllers have listed what they watch, in a trial in which nothing
// is reconciled. So addControllers is called once for each trial, and once in each term. A term's caches
// get three times as long to sync as the trial's took, and at least 30 s, unless
// options.Controller.CacheSyncTimeout is set. If that is not enough, or a controller fails, Start fails.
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
	options.Metrics.BindAddress, options.Scheme = "0", mgr.GetScheme()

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
	options := c.options
	options.WebhookServer = nil
	return runManager(ctx, term.RESTConfig(c.server), options, c.add)
}

// awaitTrial returns once a trial has passed or ctx has ended. It fails only if no trial ever could pass.
func (c *controllers) awaitTrial(ctx context.Context, log *slog.Logger) error {
	for {
		started := time.Now()
		notReady, err := c.try(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The trial was only interrupted.
		}
		if err != nil || notReady == nil {
			timeout := &c.options.Controller.CacheSyncTimeout
			*timeout = cmp.Or(*timeout, max(3*time.Since(started), minSyncTimeout))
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

// A trialManager starts nothing that is added to it.
type trialManager struct {
	manager.Manager
	warmups     []func(context.Context) error
	hasWebhooks bool
}

func (m *trialManager) Add(runnable manager.Runnable) error {
	if controller, ok := runnable.(interface{ Warmup(context.Context) error }); ok {
		m.warmups = append(m.warmups, controller.Warmup)
	}
	return nil
}

func (m *trialManager) GetWebhookServer() webhook.Server {
	m.hasWebhooks = true
	return webhook.NewServer(webhook.Options{})
}

// try starts the controllers' watches, and stops them once they have synced.
func (c *controllers) try(ctx context.Context) (notReady, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options := c.options
	options.WebhookServer, options.Controller.EnableWarmup = nil, ptr.To(true)
	m, err := newTermManager(ctx, c.server, options)
	if err != nil {
		return nil, err
	}
	defer m.halt()
	trial := &trialManager{Manager: m}
	if err := c.add(ctx, trial); err != nil {
		return nil, err
	}
	if trial.hasWebhooks {
		return nil, errors.New("managed: add webhooks to the manager that you pass to Start, so that every replica serves them")
	}
	stopCache, notReady := m.startCache(ctx, cmp.Or(options.Controller.CacheSyncTimeout, defaultSyncTimeout))
	defer stopCache()
	for _, warmup := range trial.warmups {
		if notReady == nil {
			notReady = warmup(ctx)
		}
	}
	return notReady, nil
}
