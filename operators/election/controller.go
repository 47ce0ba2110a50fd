package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	nativev1 "k8s.io/api/coordination/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"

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
	// Namespace is empty for all.
	Namespace string
	// Native adds the candidates of coordination.k8s.io/v1beta1, unless the API server's own
	// controller serves them.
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

// AddToScheme registers the types that Events refer to.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(coordinationv1.AddToScheme(scheme), nativev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

type controller struct {
	Config
	kube       kubernetes.Interface
	candidates *v1alpha1.Client
	// keepsFields means that the server stores a Lease's strategy and preferred holder.
	keepsFields atomic.Bool

	leases   cache.SharedIndexInformer
	sources  []cache.SharedIndexInformer
	queue    workqueue.TypedRateLimitingInterface[cache.ObjectName]
	memories sync.Map // *memory, by Lease; only the worker that has the Lease uses one
}

// New checks the settings and the server. It returns the function that runs the controller
// until its context ends, which may be called once.
func New(ctx context.Context, server *rest.Config, cfg Config) (run func(context.Context) error, err error) {
	c := &controller{Config: cfg}
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if cfg.Events == nil || cfg.Logger == nil {
		return nil, errors.New("election: Config.Events and Config.Logger are required")
	}
	if c.kube, err = kubernetes.NewForConfig(server); err != nil {
		return nil, err
	}
	if c.candidates, err = v1alpha1.NewClient(server); err != nil {
		return nil, err
	}
	if c.leases, err = newInformer(ctx, c.kube.CoordinationV1().Leases(c.Namespace), &coordinationv1.Lease{}); err != nil {
		return nil, fmt.Errorf("list Leases: %w", err)
	}
	ours, err := newInformer(ctx, c.candidates.In(c.Namespace), &v1alpha1.LeaseCandidate{})
	if err != nil {
		return nil, fmt.Errorf("list LeaseCandidates, whose CRD must be installed: %w", err)
	}
	c.sources = append(c.sources, ours)
	if err := c.probe(ctx); err != nil {
		return nil, fmt.Errorf("create a Lease as a dry run: %w", err)
	}
	if c.Native && c.keepsFields.Load() {
		c.Logger.WarnContext(ctx, "the CoordinatedLeaderElection gate is on, so native candidates are left to the API server")
	} else if c.Native {
		native, err := newInformer(ctx, c.kube.CoordinationV1beta1().LeaseCandidates(c.Namespace), &nativev1.LeaseCandidate{})
		if err != nil {
			return nil, fmt.Errorf("--native-candidates needs an API server with --runtime-config=coordination.k8s.io/v1beta1=true: %w", err)
		}
		c.sources = append(c.sources, native)
	}
	return c.run, nil
}

func (c *controller) run(ctx context.Context) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, c.Window),
		workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{Name: "elections"})
	defer c.queue.ShutDown()

	var synced []cache.InformerSynced
	for _, informer := range append([]cache.SharedIndexInformer{c.leases}, c.sources...) {
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: c.enqueue, DeleteFunc: c.enqueue,
			// After a missed deletion, the two can be for different Leases.
			UpdateFunc: func(was, is any) { c.enqueue(was); c.enqueue(is) },
		})
		if err != nil {
			return err
		}
		synced = append(synced, handler.HasSynced)
		tasks.Go(func() { informer.RunWithContext(ctx) })
	}
	if cache.WaitForCacheSync(ctx.Done(), synced...) {
		c.Logger.InfoContext(ctx, "electing", "window", c.Window, "lease_fields", c.keepsFields.Load(), "native", len(c.sources) > 1)
		for range workers {
			tasks.Go(func() { c.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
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
		// A request that hangs must not keep an election from its next step.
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
