package operator_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

var (
	programs lab.Programs
	cluster  *kube.Cluster
)

func TestMain(m *testing.M) {
	built, remove, err := lab.Build(context.Background(), "./operators/cmd/...", "./e2e/cmd/tenure-demo")
	if err != nil {
		log.Panic(err)
	}
	defer remove()
	programs = built
	if cluster, err = programs.StartKube(context.Background(), kube.Default); err != nil {
		log.Panic(err)
	}
	defer cluster.Close()
	m.Run()
}

// A fixture is a namespace.
type fixture struct {
	*testing.T
	client.WithWatch
	lab.Tenant
	ctx context.Context
}

func newFixture(t *testing.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, WithWatch: cluster.Client, ctx: ctx}
	var err error
	f.Tenant, err = programs.NewTenant(ctx, cluster, cluster.Operator)
	f.ok(err)
	t.Cleanup(func() { f.Finish(t) })
	return f
}

// running has an operator, and groups that become ready.
func running(t *testing.T) (*fixture, *lab.Process) {
	t.Parallel()
	f := newFixture(t)
	f.simulateGroups()
	return f, f.startOperator()
}

func (f *fixture) simulateGroups() {
	stop, err := cluster.SimulateGroups(f.ctx, f.Namespace, 0)
	f.ok(err)
	f.Lab.Defer(stop)
}

func (f *fixture) startOperator(flags ...string) *lab.Process {
	p, err := f.Lab.Run("operator", "ownership-operator", slices.Concat(f.Route.Flags, flags)...)
	f.ok(err)
	return p
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) until(what string, cond func() bool) {
	f.Helper()
	f.ok(lab.Until(f.ctx, what, func() bool {
		defer time.Sleep(20 * time.Millisecond) // Each look is a request.
		return cond()
	}))
}

func (f *fixture) edit(set *v1alpha1.DisaggregatedSet, change func()) {
	f.Helper()
	f.ok(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		f.reread(set)
		change()
		return f.Update(f.ctx, set)
	}))
}

func (f *fixture) reread(set *v1alpha1.DisaggregatedSet) {
	f.Helper()
	key := client.ObjectKeyFromObject(set)
	*set = v1alpha1.DisaggregatedSet{}
	f.ok(f.Get(f.ctx, key, set))
}

// await waits as kubectl wait does.
func (f *fixture) await(set *v1alpha1.DisaggregatedSet, condition string) *metav1.Condition {
	f.Helper()
	var found *metav1.Condition
	f.until("the set is "+condition, func() bool {
		f.reread(set)
		found = meta.FindStatusCondition(set.Status.Conditions, condition)
		return found != nil && found.Status == metav1.ConditionTrue && found.ObservedGeneration == set.Generation
	})
	return found
}

func (f *fixture) children() []lwsv1.LeaderWorkerSet {
	f.Helper()
	var children lwsv1.LeaderWorkerSetList
	f.ok(f.List(f.ctx, &children, client.InNamespace(f.Namespace)))
	return children.Items
}

// has waits until the set is ready, and requires its children, as in "0-R-decode=2" where
// R is its revision, and their Services.
func (f *fixture) has(set *v1alpha1.DisaggregatedSet, want string) {
	f.Helper()
	f.await(set, v1alpha1.Ready)
	var (
		services corev1.ServiceList
		got      []string
	)
	f.ok(f.List(f.ctx, &services, client.InNamespace(f.Namespace)))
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
		f.Fatalf("it has %v and %d Services, want %s", got, len(ours), want)
	}
}
