package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	nativev1 "k8s.io/api/coordination/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/election/ballot"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=coordination.k8s.io;tenure.example.com,resources=leasecandidates,verbs=list;watch;patch;delete
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

const workers = 8

// Config describes the controller.
type Config struct {
	ballot.Rules
	// Namespace limits the controller to one namespace. Empty means all.
	Namespace string
	// Native also elects the candidates of coordination.k8s.io/v1beta1, unless the API server's
	// built-in controller does that.
	Native bool
	// CollectAfter is how long a candidate may go without renewing before it is deleted.
	CollectAfter time.Duration

	// Events and Logger are required.
	Events events.EventRecorder
	Logger *slog.Logger
}

// Validate names the flag of each setting that is out of range.
func (c *Config) Validate() error {
	if c.Window < time.Second || c.Window > time.Minute {
		return fmt.Errorf("--window is %v, and must be from 1s to 1m", c.Window)
	}
	if c.CollectAfter < 2*c.Window {
		return fmt.Errorf("--collect-after is %v, and must be at least twice --window", c.CollectAfter)
	}
	return nil
}

func (c *Config) validateAll() error {
	if err := c.Validate(); err != nil {
		return err
	}
	if c.Events == nil || c.Logger == nil {
		return errors.New("election: Config.Events and Config.Logger are required")
	}
	return nil
}

// AddToScheme registers the types that the controller watches and attaches Events to.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(coordinationv1.AddToScheme(scheme), nativev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

type controller struct {
	Config
	// Reads come from the cache. Writes go through kube and candidates.
	cache      ctrlcache.Cache
	kube       kubernetes.Interface
	candidates *v1alpha1.Client
	// serverStoresFields means that the server stores a Lease's strategy and preferred holder.
	serverStoresFields atomic.Bool
	// servesNative means that this controller also elects coordination.k8s.io candidates.
	servesNative bool

	queue     workqueue.TypedRateLimitingInterface[cache.ObjectName]
	histories sync.Map // *history by Lease name; the queue gives each Lease to one worker at a time
}

// Setup checks the settings and the API server, and adds the controller to a manager. The
// manager's scheme needs [AddToScheme], and its cache must cover cfg.Namespace and no more.
func Setup(ctx context.Context, mgr manager.Manager, cfg Config) error {
	if err := cfg.validateAll(); err != nil {
		return err
	}
	c, err := newController(ctx, mgr, cfg)
	if err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(c.run))
}

// New is [Setup] for a program without a manager: the controller gets a cache of its own. New
// returns a function, to be called once, that runs the controller until its context ends.
func New(ctx context.Context, server *rest.Config, cfg Config) (run func(context.Context) error, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(cfg.validateAll(), AddToScheme(scheme)); err != nil {
		return nil, err
	}
	own, err := cluster.New(server, func(o *cluster.Options) {
		if o.Scheme = scheme; cfg.Namespace != "" {
			o.Cache.DefaultNamespaces = map[string]ctrlcache.Config{cfg.Namespace: {}}
		}
	})
	if err != nil {
		return nil, err
	}
	c, err := newController(ctx, own, cfg)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		tasks, ctx := errgroup.WithContext(ctx)
		tasks.Go(func() error { return own.Start(ctx) })
		tasks.Go(func() error { return c.run(ctx) })
		return tasks.Wait()
	}, nil
}

func newController(ctx context.Context, from cluster.Cluster, cfg Config) (c *controller, err error) {
	c = &controller{Config: cfg, cache: from.GetCache()}
	if c.kube, err = kubernetes.NewForConfig(from.GetConfig()); err != nil {
		return nil, err
	}
	if c.candidates, err = v1alpha1.NewClient(from.GetConfig()); err != nil {
		return nil, err
	}
	// An informer that cannot list only logs and retries, so try each list now and fail early. Use
	// the typed clients: the manager's reader first runs discovery, which ignores the context.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	one := metav1.ListOptions{Limit: 1}
	if _, err := c.kube.CoordinationV1().Leases(c.Namespace).List(ctx, one); err != nil {
		return nil, fmt.Errorf("list Leases: %w", err)
	}
	if _, err := c.candidates.In(c.Namespace).List(ctx, one); err != nil {
		return nil, fmt.Errorf("list LeaseCandidates, whose CRD must be installed: %w", err)
	}
	if err := c.probeLeaseFields(ctx); err != nil {
		return nil, fmt.Errorf("create a Lease as a dry run: %w", err)
	}
	if c.servesNative = c.Native && !c.serverStoresFields.Load(); c.servesNative {
		if _, err := c.kube.CoordinationV1beta1().LeaseCandidates(c.Namespace).List(ctx, one); err != nil {
			return nil, fmt.Errorf("--native-candidates needs an API server with --runtime-config=coordination.k8s.io/v1beta1=true: %w", err)
		}
	} else if c.Native {
		c.Logger.WarnContext(ctx, "the CoordinatedLeaderElection gate is on, so native candidates are left to the API server")
	}
	return c, nil
}

func (c *controller) run(ctx context.Context) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	c.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, c.Window),
		workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{Name: "elections"})
	defer c.queue.ShutDown()

	synced, err := c.watch(ctx)
	if err != nil && ctx.Err() == nil { // After ctx has ended, the cache refuses new watches.
		return err
	}
	if err == nil && c.cache.WaitForCacheSync(ctx) && cache.WaitForCacheSync(ctx.Done(), synced...) {
		c.Logger.InfoContext(ctx, "electing", "window", c.Window, "lease_fields", c.serverStoresFields.Load(), "native", c.servesNative)
		for range workers {
			tasks.Go(func() { c.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

// watch adds the controller's informers to the cache. It runs only once this replica leads, for two
// reasons. A standby should not watch every Lease. And if informers are added before a manager
// starts, the manager does not stop on SIGTERM until they have synced.
func (c *controller) watch(ctx context.Context) (synced []cache.InformerSynced, err error) {
	kinds := []client.Object{&v1alpha1.LeaseCandidate{}}
	if c.servesNative {
		kinds = append(kinds, &nativev1.LeaseCandidate{})
	}
	for _, kind := range kinds {
		if err := c.cache.IndexField(ctx, kind, leaseNameIndex, leaseNameOf); err != nil {
			return nil, err
		}
	}
	for _, kind := range append(kinds, &coordinationv1.Lease{}) {
		informer, err := c.cache.GetInformer(ctx, kind, ctrlcache.BlockUntilSynced(false))
		if err != nil {
			return nil, err
		}
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: c.enqueue, DeleteFunc: c.enqueue,
			// If the watch missed a deletion, the old and the new candidate can name different Leases.
			UpdateFunc: func(was, is any) { c.enqueue(was); c.enqueue(is) },
		})
		if err != nil {
			return nil, err
		}
		synced = append(synced, handler.HasSynced)
	}
	return synced, nil
}

func (c *controller) enqueue(obj any) {
	if e, ok := entryOf(obj); ok {
		c.queue.Add(e.lease())
	} else if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
		c.queue.Add(name)
	}
}

func (c *controller) work(ctx context.Context) {
	for {
		name, closed := c.queue.Get()
		if closed {
			return
		}
		// A request that hangs must not delay the election's next step for long.
		stepCtx, cancel := context.WithTimeout(ctx, max(c.Window, 5*time.Second))
		again, err := c.sync(stepCtx, name)
		cancel()
		if again > 0 {
			c.queue.AddAfter(name, again)
		}
		if err == nil {
			c.queue.Forget(name)
		} else if ctx.Err() == nil {
			c.Logger.WarnContext(ctx, "step failed; trying again", "lease", name.String(), "error", err)
			c.queue.AddRateLimited(name)
		}
		c.queue.Done(name)
	}
}
