package operator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

var (
	programs harness.Local
	server   *apiserver.Server
)

func TestMain(m *testing.M) {
	harness.RunTests(m, func(s *harness.Scope) {
		programs = harness.Build(s, "./operators/cmd/...", "./e2e/cmd/tenure-demo")
		server = programs.StartAPIServer(s, apiserver.Default)
	})
}

// A fixture is one test's namespace, with an admin's client.
type fixture struct {
	*testing.T
	*harness.Testbed
	client.WithWatch
	route harness.Route // the operator's proxy to the API server
}

func newFixture(t *testing.T) *fixture {
	b := harness.NewTestbed(t, programs, 3*time.Minute)
	b.PollInterval = 25 * time.Millisecond // Each check is a request.
	return &fixture{t, b, server.Client, b.UseAPIServer(server, server.Operator)}
}

// withOperator returns a parallel fixture in which an operator runs and children become ready.
func withOperator(t *testing.T) (*fixture, *harness.Process) {
	t.Parallel()
	f := newFixture(t)
	sets.SimulateGroups(f.Testbed, 0)
	return f, f.startOperator()
}

func (f *fixture) startOperator(flags ...string) *harness.Process {
	return f.Start("operator", "ownership-operator", slices.Concat(f.route.Flags, flags)...)
}

func (f *fixture) reread(set *v1alpha1.DisaggregatedSet) {
	key := client.ObjectKeyFromObject(set)
	*set = v1alpha1.DisaggregatedSet{}
	f.Must(f.Get(f.Ctx, key, set))
}

// await waits until a condition is true for the current generation, as "kubectl wait" does.
func (f *fixture) await(set *v1alpha1.DisaggregatedSet, condition string) *metav1.Condition {
	var found *metav1.Condition
	f.Until("the set is "+condition, func() bool {
		f.reread(set)
		found = meta.FindStatusCondition(set.Status.Conditions, condition)
		return found != nil && found.Status == metav1.ConditionTrue && found.ObservedGeneration == set.Generation
	})
	return found
}

// awaitDegraded waits until the set is Degraded for a reason, with text in the message.
func (f *fixture) awaitDegraded(set *v1alpha1.DisaggregatedSet, reason, text string) {
	f.Until("the set is Degraded with "+reason+": "+text, func() bool {
		degraded := f.await(set, v1alpha1.Degraded)
		return degraded.Reason == reason && strings.Contains(degraded.Message, text)
	})
}

func (f *fixture) events(set *v1alpha1.DisaggregatedSet) []eventsv1.Event {
	var events eventsv1.EventList
	f.Must(f.List(f.Ctx, &events, client.InNamespace(f.Namespace)))
	return slices.DeleteFunc(events.Items, func(e eventsv1.Event) bool { return e.Regarding.UID != set.UID })
}

func (f *fixture) awaitEvent(set *v1alpha1.DisaggregatedSet, reason, text string) {
	f.Until("an Event says "+reason+": "+text, func() bool {
		return slices.ContainsFunc(f.events(set), func(e eventsv1.Event) bool { return e.Reason == reason && strings.Contains(e.Note, text) })
	})
}

func (f *fixture) merge(obj client.Object, patch string) {
	f.Must(f.Patch(f.Ctx, obj, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (f *fixture) children() []lwsv1.LeaderWorkerSet {
	var children lwsv1.LeaderWorkerSetList
	f.Must(f.List(f.Ctx, &children, client.InNamespace(f.Namespace)))
	return children.Items
}

// requireChildren waits until the set is ready. It then requires that the set has exactly the wanted
// children, each with a Service. A child is written as "0-R-decode=2": the slice, R for the current
// revision, the role and the replicas.
func (f *fixture) requireChildren(set *v1alpha1.DisaggregatedSet, want string) {
	f.await(set, v1alpha1.Ready)
	var (
		services corev1.ServiceList
		got      []string
	)
	f.Must(f.List(f.Ctx, &services, client.InNamespace(f.Namespace)))
	for _, child := range f.children() {
		if !metav1.IsControlledBy(&child, set) {
			continue
		}
		got = append(got, fmt.Sprint(strings.Replace(strings.TrimPrefix(child.Name, set.Name+"-"), set.Status.Revision, "R", 1), "=", *child.Spec.Replicas))
		if !slices.ContainsFunc(services.Items, func(s corev1.Service) bool {
			return s.Name == child.Name+"-prv" && s.Spec.ClusterIP == "None" && s.Spec.Selector[lwsv1.SetNameLabelKey] == child.Name && metav1.IsControlledBy(&s, set)
		}) {
			f.Errorf("%s has no Service", child.Name)
		}
	}
	ours := slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return !metav1.IsControlledBy(&s, set) })
	if strings.Join(got, " ") != want || len(ours) != len(got) {
		f.Fatalf("the set has %v and %d Services, want %s", got, len(ours), want)
	}
}
