package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	nativev1 "k8s.io/api/coordination/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate/fence"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/tools/internal/elections"
)

// A kubernetesSource keeps a picture of a cluster's Leases and sets.
type kubernetesSource struct {
	namespace string
	health    *health
	objects   dynamic.Interface
	metadata  metadata.Interface
	server    rest.Interface
	fenceAPI  *fence.Client

	mu        sync.Mutex
	asOf      time.Time
	mirrors   *mirrors // of the last connection that was complete
	leases    leaseBook
	fences    []fence.Fence
	fencesErr error
}

// mirrors has a copy of each kind of object that the page shows.
type mirrors struct {
	leases             *mirror[coordinationv1.Lease]
	candidates         *mirror[v1alpha1.LeaseCandidate]
	nativeCandidates   *mirror[nativev1.LeaseCandidate]
	sets               *mirror[set]
	children, services *mirror[metav1.PartialObjectMetadata]
	all                []*watched
}

func newKubernetesSource(cfg Config) (*kubernetesSource, error) {
	server := rest.CopyConfig(cfg.Kubernetes)
	server.WarningHandler, server.QPS = rest.NoWarnings{}, -1
	objects, objectsErr := dynamic.NewForConfig(server)
	partial, partialErr := metadata.NewForConfig(server)
	root, rootErr := discovery.NewDiscoveryClientForConfig(server)
	fenceAPI, fenceErr := fence.NewClient(server)
	if err := errors.Join(objectsErr, partialErr, rootErr, fenceErr); err != nil {
		return nil, err
	}
	return &kubernetesSource{
		namespace: cfg.Namespace, health: newHealth("Kubernetes", cfg.KubernetesIsOptional, cfg.Logger),
		objects: objects, metadata: partial, server: root.RESTClient(), fenceAPI: fenceAPI, leases: leaseBook{},
	}, nil
}

// follow watches the cluster until the server fails to answer. The caller then starts again with new watches,
// because an informer that has lost its server can wait half a minute before it tries again.
func (k *kubernetesSource) follow(ctx context.Context) error {
	if err := k.probe(ctx); err != nil {
		return err
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m := k.newMirrors()
	for _, w := range m.all {
		tasks.Go(func() { fail(w.run(ctx)) })
	}
	tasks.Go(func() { k.pollFences(ctx) })
	for slices.ContainsFunc(m.all, (*watched).starting) && ctx.Err() == nil {
		pause(ctx, 20*time.Millisecond)
	}
	for first := true; ctx.Err() == nil; first = false {
		asked := time.Now()
		if err := k.probe(ctx); err != nil {
			fail(err)
			break
		}
		k.mu.Lock()
		if first {
			k.leases.endThoseGone(m.leases.has, k.asOf, asked)
		}
		k.asOf, k.mirrors = asked, m
		k.mu.Unlock()
		k.health.answered()
		pause(ctx, pollInterval/2)
	}
	return context.Cause(ctx)
}

// probe fails unless the API server is ready, which needs its own etcd.
func (k *kubernetesSource) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*staleAfter)
	defer cancel()
	if err := k.server.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("%.300s", err.Error())
	}
	return nil
}

func (k *kubernetesSource) newMirrors() *mirrors {
	m := &mirrors{}
	whole := func(resource schema.GroupVersionResource, only metav1.ListOptions) *watched {
		api := k.objects.Resource(resource).Namespace(k.namespace)
		m.all = append(m.all, newWatched(resource, only, api.List, api.Watch))
		return m.all[len(m.all)-1]
	}
	partial := func(resource schema.GroupVersionResource) *watched {
		api := k.metadata.Resource(resource).Namespace(k.namespace)
		m.all = append(m.all, newWatched(resource, metav1.ListOptions{}, api.List, api.Watch))
		return m.all[len(m.all)-1]
	}
	// The Leases of nodes and of API servers are heartbeats, which never change hands.
	elected := metav1.ListOptions{FieldSelector: "metadata.namespace!=kube-node-lease", LabelSelector: "!apiserver.kubernetes.io/identity"}
	m.candidates = newMirror[v1alpha1.LeaseCandidate](whole(v1alpha1.GroupVersion.WithResource("leasecandidates"), metav1.ListOptions{}), nil)
	m.nativeCandidates = newMirror[nativev1.LeaseCandidate](whole(nativev1.SchemeGroupVersion.WithResource("leasecandidates"), metav1.ListOptions{}), nil)
	m.leases = newMirror(whole(coordinationv1.SchemeGroupVersion.WithResource("leases"), elected), func(key string, lease *coordinationv1.Lease, listed bool) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.leases.observe(key, lease, listed, k.asOf, time.Now(), m.candidatesOf)
	})
	m.sets = newMirror[set](whole(v1alpha1.GroupVersion.WithResource("disaggregatedsets"), metav1.ListOptions{}), nil)
	m.children = newMirror[metav1.PartialObjectMetadata](partial(schema.GroupVersionResource{Group: "leaderworkerset.x-k8s.io", Version: "v1", Resource: "leaderworkersets"}), nil)
	m.services = newMirror[metav1.PartialObjectMetadata](partial(schema.GroupVersionResource{Version: "v1", Resource: "services"}), nil)
	return m
}

// candidatesOf returns the names of a Lease's candidates.
func (m *mirrors) candidatesOf(lease *coordinationv1.Lease) (names []string) {
	for _, c := range m.candidates.list() {
		if c.Namespace == lease.Namespace && c.Spec.LeaseName == lease.Name {
			names = append(names, c.Name)
		}
	}
	return names
}

func (k *kubernetesSource) pollFences(ctx context.Context) {
	for {
		fences, err := k.fenceAPI.List(ctx)
		if ctx.Err() != nil {
			return
		}
		k.mu.Lock()
		k.fences, k.fencesErr = fences, err
		k.mu.Unlock()
		pause(ctx, pollInterval)
	}
}

// A kubernetesPicture is the part of a picture that is beside the timeline.
type kubernetesPicture struct {
	elections []*elections.Election
	sets      []setRow
	// Forbidden names the resources that this user may not watch.
	Forbidden []string
}

// addTo adds the source's names and panels to a picture.
func (k *kubernetesSource) addTo(p *picture) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.health.status(k.asOf, p.at)
	p.Sources = append(p.Sources, s)
	m := k.mirrors
	if m == nil {
		return
	}
	for key, page := range k.leases {
		named := name{id: nameID{key: key, lease: true}, section: leases, path: key, refusals: slices.Clip(page.refusals), source: &s}
		if tenures := page.upTo(k.asOf, 1); len(tenures) > 0 {
			named.last = tenures[0]
		}
		p.names = append(p.names, named)
	}

	found := elections.Set{}
	for _, c := range m.candidates.list() {
		found.AddCandidate(c.ObjectMeta, c.Spec, false)
	}
	for _, c := range m.nativeCandidates.list() {
		found.AddCandidate(c.ObjectMeta, v1alpha1.FromNative(c.Spec), true)
	}
	for _, f := range k.fences {
		if k.namespace == metav1.NamespaceAll || k.namespace == f.Namespace {
			found.AddFence(f)
		}
	}
	for _, lease := range m.leases.list() {
		found.Election(lease.Namespace, lease.Name)
		found.AddLease(lease)
	}
	p.Kubernetes.elections = found.Sorted(k.fencesErr == nil)
	for _, e := range p.Kubernetes.elections {
		// Such a problem is judged by the clock, so an old picture would show one that may not exist.
		if s.State != live || (e.Strategy == "" && len(e.Candidates) == 0) {
			e.Problem = ""
		}
	}
	p.Kubernetes.sets = setRows(m.sets.list(), m.children.list(), m.services.list())
	for _, w := range m.all {
		// The API server authorizes a request before it looks for the API, and few have the native candidates.
		if w.forbidden() && w != m.nativeCandidates.watched {
			p.Kubernetes.Forbidden = append(p.Kubernetes.Forbidden, w.resource.Resource)
		}
	}
}
