package ownership_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/libs/ownership"
)

var server *rest.Config

func TestMain(m *testing.M) {
	// A fuzzing worker needs no API server. A server that outlived the worker would keep its pipes
	// open, and the run would never end.
	if flag.Parse(); flag.Lookup("test.fuzzworker").Value.String() == "true" {
		m.Run()
		return
	}
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		log.Panic(`these tests need an API server: run "make test", or set KUBEBUILDER_ASSETS to a folder with kube-apiserver and etcd`)
	}
	ctrllog.SetLogger(logr.Discard())
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"testdata"}, UseExistingCluster: new(bool), ControlPlaneStartTimeout: 2 * time.Minute,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}
	defer func() { _ = env.Stop() }()
	var err error
	if server, err = env.Start(); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// A fixture is a namespace with an owner in it, and a guard that reads from a real cache.
type fixture struct {
	*testing.T
	ctx       context.Context
	namespace string
	home      string // the owners' namespace
	// admin plays all other actors. cached and live are the clients that a manager would offer.
	admin, cached, live client.Client
	cache               cache.Cache
	guard               *ownership.Guard
	owner               *corev1.ConfigMap

	requests    atomic.Int64
	beforeWrite atomic.Pointer[func()] // runs once, when a write is about to leave
	loseReply   atomic.Bool            // drops the reply to the next write
	watches     sync.RWMutex           // locked to hold back the cache's watch events
}

const ownerLabel = "example.com/owner-uid"

func newFixture(t *testing.T) *fixture { return newFixtureFor(t, false) }

// newFixtureFor puts the owners in a namespace of their own if labeled is set, so that all their
// children are labeled ones.
func newFixtureFor(t *testing.T, labeled bool) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx}
	var err error
	f.admin, err = client.New(server, client.Options{})
	f.ok(err)
	f.namespace = f.newNamespace()
	guard := ownership.Config{ChildKinds: []client.Object{&corev1.Secret{}, &appsv1.Deployment{}}}
	if f.home = f.namespace; labeled {
		f.home, guard.OwnerLabel = f.newNamespace(), ownerLabel
	}

	cfg := rest.CopyConfig(server)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return interceptor{f, next} })
	namespaces := map[string]cache.Config{f.namespace: {}}
	namespaces[f.home] = cache.Config{}
	f.cache, err = cache.New(cfg, cache.Options{DefaultNamespaces: namespaces})
	f.ok(err)
	var running sync.WaitGroup
	running.Go(func() { _ = f.cache.Start(ctx) })
	t.Cleanup(func() { cancel(); running.Wait() })
	f.cache.WaitForCacheSync(ctx)
	f.cached, err = client.New(cfg, client.Options{Cache: &client.CacheOptions{Reader: f.cache, Unstructured: true}, FieldOwner: "test"})
	f.ok(err)
	f.live, err = client.New(cfg, client.Options{FieldOwner: "test"})
	f.ok(err)
	guard.Client, guard.APIReader = f.cached, f.live
	f.guard = ownership.NewGuard(guard)
	f.owner = f.newOwner("owner")
	return f
}

func (f *fixture) newNamespace() string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	f.ok(f.admin.Create(f.ctx, namespace))
	return namespace.Name
}

type interceptor struct {
	f    *fixture
	next http.RoundTripper
}

func (t interceptor) RoundTrip(req *http.Request) (*http.Response, error) {
	watch := req.URL.Query().Get("watch") == "true"
	if req.Method != http.MethodGet {
		if hook := t.f.beforeWrite.Swap(nil); hook != nil {
			(*hook)()
		}
	}
	if !watch && strings.Contains(req.URL.Path, "/namespaces/") {
		t.f.requests.Add(1)
	}
	resp, err := t.next.RoundTrip(req)
	if err == nil && req.Method != http.MethodGet && t.f.loseReply.Swap(false) {
		return nil, errors.Join(errors.New("the reply is lost"), resp.Body.Close())
	}
	if err == nil && watch {
		resp.Body = heldBody{resp.Body, &t.f.watches}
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

// holdCache keeps the cache as it is, until resume is called.
func (f *fixture) holdCache() (resume func()) {
	f.watches.Lock()
	resume = sync.OnceFunc(f.watches.Unlock)
	f.Cleanup(resume)
	return resume
}

func (f *fixture) atLastMoment(do func()) { f.beforeWrite.Store(&do) }

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// refused requires a refusal that no caller could mistake for success, as it might NotFound or
// AlreadyExists.
func (f *fixture) refused(err error, want ownership.Reason) (holder *metav1.OwnerReference) {
	f.Helper()
	var refusal *ownership.Error
	if !errors.As(err, &refusal) || refusal.Reason != want || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsConflict(err) == (want == ownership.Unsupported) {
		f.Fatalf("got %v, want a refusal as %s", err, want)
	}
	return refusal.Holder
}

func (f *fixture) client() *ownership.Client { return f.guard.For(f.owner) }

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f *fixture) newOwner(name string) *corev1.ConfigMap {
	f.Helper()
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.home, Name: name}}
	f.seed(owner, nil)
	return owner
}

// replaceOwner deletes the owner and creates another with its name. No garbage collector runs.
func (f *fixture) replaceOwner() (former *corev1.ConfigMap) {
	f.Helper()
	former = f.owner
	f.ok(f.admin.Delete(f.ctx, former))
	f.owner = f.newOwner(former.Name)
	return former
}

func controlledBy(owner *corev1.ConfigMap) []metav1.OwnerReference {
	if owner == nil {
		return nil
	}
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
}

// setOwner makes obj say that it is owner's child.
func setOwner(obj client.Object, owner *corev1.ConfigMap) {
	if owner == nil || owner.Namespace == obj.GetNamespace() {
		obj.SetOwnerReferences(controlledBy(owner))
		return
	}
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{ownerLabel: string(owner.UID)}))
	annotation := strings.TrimSuffix("ConfigMap/"+owner.Namespace+"/"+owner.Name+" in "+obj.GetNamespace(), " in ")
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{ownerLabel: annotation}))
}

func isChildOf(obj client.Object, owner *corev1.ConfigMap) bool {
	if owner.Namespace == obj.GetNamespace() {
		return metav1.IsControlledBy(obj, owner)
	}
	return obj.GetLabels()[ownerLabel] == string(owner.UID) && obj.GetAnnotations()[ownerLabel] != "" && len(obj.GetOwnerReferences()) == 0
}

// seed creates obj without the guard, and waits until the cache has it.
func (f *fixture) seed(obj client.Object, owner *corev1.ConfigMap) client.Object {
	f.Helper()
	setOwner(obj, owner)
	f.ok(f.admin.Create(f.ctx, obj))
	f.awaitCache(obj)
	return obj
}

func (f *fixture) awaitCache(obj client.Object) {
	f.Helper()
	for seen := obj.DeepCopyObject().(client.Object); ; time.Sleep(time.Millisecond) {
		if f.cached.Get(f.ctx, client.ObjectKeyFromObject(obj), seen) == nil && seen.GetResourceVersion() == obj.GetResourceVersion() {
			return
		}
		f.ok(f.ctx.Err())
	}
}

func (f *fixture) awaitGone(obj client.Object) {
	f.Helper()
	for ; !apierrors.IsNotFound(f.cached.Get(f.ctx, client.ObjectKeyFromObject(obj), obj)); time.Sleep(time.Millisecond) {
		f.ok(f.ctx.Err())
	}
}

// stored returns what the server has under obj's name, or nil.
func (f *fixture) stored(obj client.Object) client.Object {
	f.Helper()
	gvk, err := f.admin.GroupVersionKindFor(obj)
	f.ok(err)
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(gvk)
	if err := f.admin.Get(f.ctx, client.ObjectKeyFromObject(obj), found); err != nil {
		f.ok(client.IgnoreNotFound(err))
		return nil
	}
	return found
}

func (f *fixture) untouched(obj client.Object) {
	f.Helper()
	if now := f.stored(obj); now == nil || now.GetResourceVersion() != obj.GetResourceVersion() {
		f.Fatalf("%s was changed or deleted: %v", obj.GetName(), now)
	}
}

func (f *fixture) deployment(name string) *appsv1.Deployment {
	app := map[string]string{"app": "test"}
	d := &appsv1.Deployment{ObjectMeta: f.meta(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}},
		},
	}}
	d.Labels = map[string]string{"app": "test"}
	return d
}

// widget is a custom resource with the fields of a Deployment.
func (f *fixture) widget(name string) *unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(f.deployment(name))
	f.ok(err)
	w := &unstructured.Unstructured{Object: content}
	w.SetAPIVersion("test.example.com/v1")
	w.SetKind("Widget")
	f.ok(unstructured.SetNestedField(w.Object, int64(1), "spec", "replicas"))
	return w
}

func (f *fixture) secret(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: f.meta(name)} }
