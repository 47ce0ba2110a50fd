package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	candidatev1 "github.com/tenure/tenure/libs/candidate/v1alpha1"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// The names of the sample election and the sample set.
const workloadName, setName = "workload", "llm"

// workloadVersions returns each candidate's version, and the one that leads, if any does.
func (d *demo) workloadVersions(s *harness.Scope) (versions map[string]string, leader string) {
	// Read the Lease first. A candidate that is listed afterwards, and is older, was there at that time too.
	var (
		lease      coordinationv1.Lease
		candidates candidatev1.LeaseCandidateList
	)
	s.Must(d.kube.Get(s.Ctx, client.ObjectKey{Namespace: d.namespace, Name: workloadName}, &lease))
	s.Must(d.kube.List(s.Ctx, &candidates, client.InNamespace(d.namespace)))
	versions = map[string]string{}
	for _, c := range candidates.Items {
		if c.Spec.LeaseName == workloadName {
			versions[c.Name] = string(c.Spec.BinaryVersion)
		}
	}
	if _, offered := candidatev1.Offer(&lease); offered {
		return versions, ""
	}
	return versions, candidatev1.Holder(&lease)
}

func (d *demo) upgrade(s *harness.Scope, _ form) string {
	s.PollInterval = 100 * time.Millisecond
	var old string
	s.Until("the workload has a leader", func() bool {
		versions, leader := d.workloadVersions(s)
		old = versions[leader]
		return old != ""
	})
	parsed, err := version.ParseSemantic(old)
	s.Must(err)
	next, began := parsed.WithMinor(parsed.Minor()+1).String(), time.Now()
	d.say("The workload’s replicas are being upgraded from %s to %s", old, next)
	var (
		leader   string
		versions map[string]string
	)
	steps := []func(){
		func() { d.upgradeWorkload(s, next) },
		func() {
			s.Until("the new version leads", func() bool { versions, leader = d.workloadVersions(s); return versions[leader] == next })
		},
	}
	s.Parallel(len(steps), func(i int) { steps[i]() })
	when := "only once no replica of " + old + " was left"
	if slices.Contains(slices.Collect(maps.Values(versions)), old) {
		when = "while a replica of " + old + " was still registered"
	}
	return fmt.Sprintf("The workload went from %s to %s in %s, and %s took the Lease %s.", old, next, seconds(time.Since(began)), leader, when)
}

// childrenOf returns the LeaderWorkerSets and Services that a set controls.
func (d *demo) childrenOf(s *harness.Scope, set *v1alpha1.DisaggregatedSet) (children []client.Object) {
	var (
		groups   lwsv1.LeaderWorkerSetList
		services corev1.ServiceList
	)
	s.Must(d.kube.List(s.Ctx, &groups, client.InNamespace(d.namespace)))
	s.Must(d.kube.List(s.Ctx, &services, client.InNamespace(d.namespace)))
	for i := range groups.Items {
		children = append(children, &groups.Items[i])
	}
	for i := range services.Items {
		children = append(children, &services.Items[i])
	}
	return slices.DeleteFunc(children, func(child client.Object) bool { return !metav1.IsControlledBy(child, set) })
}

// recreateOwner keeps the old set's children for a while with a finalizer, as a slow garbage collector would.
func (d *demo) recreateOwner(s *harness.Scope, _ form) string {
	const lingers = 6 * time.Second
	s.PollInterval = 100 * time.Millisecond
	var old v1alpha1.DisaggregatedSet
	s.Must(d.kube.Get(s.Ctx, client.ObjectKey{Namespace: d.namespace, Name: setName}, &old))
	children := d.childrenOf(s, &old)
	s.Require(len(children) > 0, "the set has no children yet")
	setFinalizers := func(list string) {
		for _, child := range children {
			patch := fmt.Sprintf(`{"metadata":{"uid":%q,"finalizers":%s}}`, child.GetUID(), list)
			s.Must(client.IgnoreNotFound(d.kube.Patch(d.scope.Ctx, child, client.RawPatch(types.MergePatchType, []byte(patch)))))
		}
	}
	setFinalizers(`["tenure.example.com/demo"]`)
	release := once(s, func() {
		for _, child := range children {
			s.Must(client.IgnoreNotFound(d.kube.Delete(d.scope.Ctx, child, client.Preconditions{UID: new(child.GetUID())})))
		}
		setFinalizers("null")
	})
	s.Must(d.kube.Delete(s.Ctx, &old))
	set := &v1alpha1.DisaggregatedSet{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name}, Spec: old.Spec}
	s.Must(d.kube.Create(s.Ctx, set))
	d.say("The set %s was deleted and created again, while its old children still have their names", setName)

	s.Until("the new set names the holder", func() bool {
		s.Must(d.kube.Get(s.Ctx, client.ObjectKeyFromObject(set), set))
		degraded := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.Degraded)
		return degraded != nil && strings.Contains(degraded.Message, string(old.UID))
	})
	harness.Sleep(s.Ctx, lingers)
	untouched := len(d.childrenOf(s, &old))
	release()
	released := time.Now()
	s.Until("the new set has its own children", func() bool {
		return slices.ContainsFunc(d.childrenOf(s, set), func(child client.Object) bool { _, ok := child.(*lwsv1.LeaderWorkerSet); return ok })
	})
	return fmt.Sprintf("The new set %s left %d of the old one’s %d children to their owner, said who held their names, and made its own %s after they were gone.",
		setName, untouched, len(children), seconds(time.Since(released)))
}
