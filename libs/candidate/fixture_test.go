package candidate_test

import (
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var (
	server *rest.Config
	admin  client.Client
)

func TestMain(m *testing.M) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		log.Panic(`these tests need an API server: run "make test", or set KUBEBUILDER_ASSETS to a folder with kube-apiserver and etcd`)
	}
	ctrllog.SetLogger(logr.Discard())
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"testdata"}, ErrorIfCRDPathMissing: true,
		UseExistingCluster: new(bool), ControlPlaneStartTimeout: 2 * time.Minute, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}
	defer func() { _ = env.Stop() }()
	scheme := runtime.NewScheme()
	var err error
	if server, err = env.Start(); err == nil {
		admin, err = client.New(server, client.Options{Scheme: scheme})
	}
	if err := errors.Join(err, clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// A fixture is a namespace in which the test plays the controller.
type fixture struct {
	*testing.T
	ctx       context.Context
	namespace string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	f := fixture{T: t, ctx: ctx}
	f.ok(admin.Create(ctx, namespace))
	f.namespace = namespace.Name
	return f
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) until(what string, cond func() bool) {
	f.Helper()
	for ; !cond(); time.Sleep(10 * time.Millisecond) {
		if f.ctx.Err() != nil {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func await[T any](f fixture, c <-chan T) (value T) {
	f.Helper()
	select {
	case value = <-c:
	case <-f.ctx.Done():
		f.Fatal("gave up waiting for a value on a channel")
	}
	return value
}

func (f fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

// lease returns the stored Lease, or an empty one if there is none.
func (f fixture) lease() *coordinationv1.Lease {
	f.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease")}
	f.ok(client.IgnoreNotFound(admin.Get(f.ctx, client.ObjectKeyFromObject(lease), lease)))
	return lease
}

// edit changes the Lease, and creates it if there is none.
func (f fixture) edit(change func(*coordinationv1.Lease)) (lease *coordinationv1.Lease) {
	f.Helper()
	f.ok(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		lease = f.lease()
		change(lease)
		return admin.Update(f.ctx, lease)
	}))
	return lease
}

func (f fixture) offer(name string, predecessor v1alpha1.Predecessor) *coordinationv1.Lease {
	f.Helper()
	return f.edit(func(lease *coordinationv1.Lease) {
		lease.Annotations, lease.Spec = nil, coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: ptr.To[int32](2), RenewTime: ptr.To(metav1.NowMicro())}
		v1alpha1.SetOffer(lease, predecessor)
	})
}

func (f fixture) prefer(name string) {
	f.edit(func(lease *coordinationv1.Lease) { lease.Annotations[v1alpha1.PreferredHolderAnnotation] = name })
}

func (f fixture) awaitRenewals(n int) {
	f.Helper()
	for range n {
		was := f.lease().Spec.RenewTime
		f.until("the Lease is renewed", func() bool { return !f.lease().Spec.RenewTime.Equal(was) })
	}
}

func (f fixture) registered(name string) *v1alpha1.LeaseCandidate {
	f.Helper()
	c := &v1alpha1.LeaseCandidate{}
	f.ok(client.IgnoreNotFound(admin.Get(f.ctx, client.ObjectKey{Namespace: f.namespace, Name: name}, c)))
	return c
}

// A term is one call of the work, which returns when finish is closed or the test requireEnd.
type term struct {
	*candidate.Term
	ctx    context.Context
	began  time.Time
	finish chan struct{}
}

// A process is one call of Run.
type process struct {
	terms  chan term
	stop   context.CancelFunc
	result chan error
	// onWrite, if set, intercepts each write of the Lease. It calls send to pass the write on.
	onWrite atomic.Pointer[func(send func() error) error]
	watches sync.RWMutex // locked to hold back its watch events
}

func (p *process) intercept(f func(send func() error) error) { p.onWrite.Store(&f) }

type interceptor struct {
	p    *process
	next http.RoundTripper
}

func (t interceptor) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	if hook := t.p.onWrite.Load(); hook != nil && req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/leases/") {
		if err := (*hook)(func() error {
			resp, err = t.next.RoundTrip(req) //nolint:bodyclose // The client closes it.
			return err
		}); err != nil {
			return nil, err
		}
		return resp, nil
	}
	if resp, err = t.next.RoundTrip(req); err == nil && req.URL.Query().Get("watch") == "true" {
		resp.Body = heldBody{resp.Body, &t.p.watches}
	}
	return resp, err
}

type heldBody struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.gate.RLock()
	defer b.gate.RUnlock()
	return n, err
}

const duration = 6 * time.Second

func (f fixture) config(name string) candidate.Config {
	return candidate.Config{
		Namespace: f.namespace, Lease: "lease", Name: name, BinaryVersion: "v1.2.3", LeaseDuration: duration,
		Logger: slog.New(slog.NewTextHandler(f.Output(), nil)),
	}
}

func (f fixture) run(cfg candidate.Config, work candidate.Work) *process {
	f.Helper()
	return f.runOn(rest.CopyConfig(server), cfg, work)
}

func (f fixture) runOn(route *rest.Config, cfg candidate.Config, work candidate.Work) *process {
	f.Helper()
	ctx, stop := context.WithCancel(f.ctx)
	p := &process{terms: make(chan term, 9), stop: stop, result: make(chan error, 1)}
	route.Wrap(func(next http.RoundTripper) http.RoundTripper { return interceptor{p, next} })
	c, err := candidate.New(route, cfg)
	f.ok(err)
	if work == nil {
		work = func(ctx context.Context, t *candidate.Term) error {
			finish := make(chan struct{})
			p.terms <- term{t, ctx, time.Now(), finish}
			select {
			case <-finish:
			case <-f.ctx.Done():
			}
			return nil
		}
	}
	var running sync.WaitGroup
	running.Go(func() { p.result <- c.Run(ctx, work) })
	f.Cleanup(func() { stop(); running.Wait() })
	return p
}

func (f fixture) start(name string) *process {
	f.Helper()
	was := f.registered(name).ResourceVersion
	p := f.run(f.config(name), nil)
	f.until("it has registered", func() bool { return f.registered(name).ResourceVersion != was })
	return p
}

// leading starts the candidate "a", and gives it the Lease.
func (f fixture) leading() (*process, term) {
	f.Helper()
	p := f.start("a")
	f.offer("a", v1alpha1.PredecessorExpired)
	return p, await(f, p.terms)
}

func (f fixture) requireEnd(t term, cause error) {
	f.Helper()
	if await(f, t.ctx.Done()); !errors.Is(context.Cause(t.ctx), cause) {
		f.Fatalf("the term ended with %v, want %v", context.Cause(t.ctx), cause)
	}
}

func (f fixture) requireLargerToken(from, to term) {
	f.Helper()
	if order, err := to.Token().Compare(from.Token()); order != 1 {
		f.Fatalf("the token went from %s to %s: %v", from.Token(), to.Token(), err)
	}
}
