package operator_test

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// objects returns the namespace's LeaderWorkerSets and Services.
func (f *fixture) objects() (all []client.Object) {
	var services corev1.ServiceList
	f.Must(f.List(f.Ctx, &services, client.InNamespace(f.Namespace)))
	for _, child := range f.children() {
		all = append(all, &child)
	}
	for _, service := range services.Items {
		all = append(all, &service)
	}
	return all
}

// specVersions gives the generation of each object by its UID. No pod is replaced while it is unchanged.
func (f *fixture) specVersions() map[string]int64 {
	versions := map[string]int64{}
	for _, obj := range f.objects() {
		versions[obj.GetName()+" "+string(obj.GetUID())] = obj.GetGeneration()
	}
	return versions
}

func (f *fixture) stripOwners() {
	for _, obj := range f.objects() {
		f.merge(obj, `{"metadata":{"ownerReferences":null}}`)
	}
}

func (f *fixture) awaitAllControlledBy(set *v1alpha1.DisaggregatedSet) {
	f.Until("the set controls every object", func() bool {
		return !slices.ContainsFunc(f.objects(), func(obj client.Object) bool { return !metav1.IsControlledBy(obj, set) })
	})
}

// deleteOrphaning does what "kubectl delete --cascade=orphan" and the garbage collector do.
func (f *fixture) deleteOrphaning(set *v1alpha1.DisaggregatedSet) {
	f.Must(f.Delete(f.Ctx, set, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	f.stripOwners()
	f.merge(set, `{"metadata":{"finalizers":null}}`)
}

func (f *fixture) recreate(old *v1alpha1.DisaggregatedSet) *v1alpha1.DisaggregatedSet {
	set := &v1alpha1.DisaggregatedSet{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name}, Spec: old.Spec}
	f.Must(f.Create(f.Ctx, set))
	return set
}

func TestOrphansAreAdoptedInTheMiddleOfAnUpdate(t *testing.T) {
	f, _ := withOperator(t)
	set := sets.Set(f.Namespace, "llm", 2, 2)
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Ready)
	extremes := f.watchBounds()
	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, sets.BrokenImage) })
	f.Until("the update has stalled", func() bool { return len(f.objects()) == 8 })
	before := f.specVersions()

	f.deleteOrphaning(set)
	set = f.recreate(set)
	f.awaitAllControlledBy(set)
	f.await(set, v1alpha1.Progressing)
	if after := f.specVersions(); !maps.Equal(before, after) {
		t.Errorf("the objects went from %v to %v", before, after)
	}
	f.awaitEvent(set, "Adopted", "-decode-prv")

	sets.Edit(f.Testbed, set, func() { sets.SetImage(set, "v2") })
	f.requireChildren(set, "0-R-decode=2 0-R-prefill=2")
	if left := f.specVersions(); len(left) != 4 {
		t.Errorf("what is left is %v", left)
	}
	if got := extremes(); got["prefill"] != (bounds{2, 3}) || got["decode"] != (bounds{2, 3}) {
		t.Errorf("the fewest ready and the most replicas were %v", got)
	}
}

func TestOnlyAnOrphanWithTheSetsNameAndLabelsIsAdopted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	set, predecessor := sets.Set(f.Namespace, "llm", 0, 0), sets.Set(f.Namespace, "llm", 0, 0)
	f.Must(f.Create(f.Ctx, predecessor, client.DryRunAll))
	revision := disaggregated.Revision(predecessor)
	labelled := func(obj client.Object, revision, role string, other map[string]string) client.Object {
		labels := map[string]string{v1alpha1.SetLabel: "llm", v1alpha1.SliceLabel: "0", v1alpha1.RevisionLabel: revision, v1alpha1.RoleLabel: role}
		maps.Copy(labels, other)
		obj.SetLabels(labels)
		return obj
	}
	const old = "00000000"
	terminating := labelled(sets.Child(f.Namespace, "llm-0-"+revision+"-decode", 0, nil), revision, "decode", nil)
	terminating.SetFinalizers([]string{"example.com/hold"})
	others := []client.Object{
		terminating,
		sets.Child(f.Namespace, "llm-0-00000000-a", 0, nil),
		labelled(sets.Child(f.Namespace, "llm-0-00000000-b", 0, nil), old, "b", map[string]string{v1alpha1.SetLabel: "other"}),
		labelled(sets.Child(f.Namespace, "llm-0-00000000-c", 0, nil), old, "not-c", nil),
		labelled(sets.Child(f.Namespace, "llm-0-00000000-d", 0, predecessor), old, "d", nil),
		labelled(sets.Child(f.Namespace, "copy-0-00000000-e", 0, nil), old, "e", nil),
		labelled(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "llm-0-00000000-f"}, Spec: corev1.ServiceSpec{ClusterIP: "None"}}, old, "f", nil),
	}
	for _, obj := range others {
		f.Must(f.Create(f.Ctx, obj))
	}
	f.Must(f.Delete(f.Ctx, terminating))
	f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(terminating), terminating))
	f.Must(f.Create(f.Ctx, set))
	f.startOperator()

	f.awaitDegraded(set, "NameHeld", terminating.GetName())
	for _, obj := range others {
		was := obj.GetResourceVersion()
		if err := f.Get(f.Ctx, client.ObjectKeyFromObject(obj), obj); err != nil || obj.GetResourceVersion() != was {
			t.Fatalf("%s was changed: %v", obj.GetName(), err)
		}
	}
	f.merge(terminating, `{"metadata":{"finalizers":null}}`)
	f.requireChildren(set, "0-R-decode=0 0-R-prefill=0")

	// A settled set wakes when a child loses its controller.
	child := sets.Child(f.Namespace, "llm-0-"+revision+"-decode", 0, nil)
	f.merge(child, `{"metadata":{"ownerReferences":null}}`)
	f.Until("the child is adopted", func() bool {
		f.Must(f.Get(f.Ctx, client.ObjectKeyFromObject(child), child))
		return metav1.IsControlledBy(child, set)
	})
}

// A watchDelay holds back the watch events of some resources, so that a cache falls behind.
type watchDelay struct {
	http.RoundTripper
	gates map[string]*sync.RWMutex // by resource; events wait while the gate is locked
}

func (d watchDelay) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := d.RoundTripper.RoundTrip(r)
	if gate := d.gates[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]]; err == nil && gate != nil && r.URL.Query().Get("watch") == "true" {
		resp.Body = gatedBody{resp.Body, gate}
	}
	return resp, err
}

type gatedBody struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (b gatedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.gate.RLock()
	defer b.gate.RUnlock()
	return n, err
}

func TestOrphaningIsSafeWhileACacheIsBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var setEvents, childEvents sync.RWMutex
	hold := func(gate *sync.RWMutex) (release func()) {
		gate.Lock()
		release = sync.OnceFunc(gate.Unlock)
		t.Cleanup(release)
		return release
	}
	user := rest.CopyConfig(server.Operator)
	user.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return watchDelay{next, map[string]*sync.RWMutex{"disaggregatedsets": &setEvents, "leaderworkersets": &childEvents, "services": &childEvents}}
	})
	f.route = f.Route(user)
	f.startOperator()
	set := sets.Set(f.Namespace, "llm", 1, 1)
	f.Must(f.Create(f.Ctx, set))
	f.await(set, v1alpha1.Progressing)
	before := f.specVersions()

	// The operator sees the children lose their controller, but not yet that the set is being deleted.
	release := hold(&setEvents)
	f.Must(f.Delete(f.Ctx, set, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	check := f.route.Hold(f.Ctx, http.MethodGet, "/disaggregatedsets/llm")
	f.stripOwners()
	f.Must(check.Wait())
	f.Must(check.Deliver())
	f.merge(set, `{"metadata":{"finalizers":null}}`)
	release()
	set = f.recreate(set)
	f.awaitAllControlledBy(set)
	f.await(set, v1alpha1.Progressing)
	if patches := f.route.Requests()[http.MethodPatch]; patches != len(before) {
		t.Fatalf("%d objects took %d patches to adopt", len(before), patches)
	}

	// The operator sees a new set with another revision, but not yet that the children are orphans.
	hold(&childEvents)
	f.deleteOrphaning(set)
	sets.SetImage(set, "v2")
	set = f.recreate(set)
	f.Until("the operator has adopted or created a child", func() bool {
		return slices.ContainsFunc(f.objects(), func(obj client.Object) bool { return metav1.IsControlledBy(obj, set) })
	})
	if first := slices.IndexFunc(f.objects(), func(obj client.Object) bool {
		return metav1.IsControlledBy(obj, set) && before[obj.GetName()+" "+string(obj.GetUID())] > 0
	}); first < 0 {
		t.Errorf("the operator overlooked the orphans: %v", f.specVersions())
	}
}
