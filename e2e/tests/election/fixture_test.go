package election_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/e2e/samples/workload"
	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var (
	programs harness.Local
	servers  [apiserver.GateOn + 1]*apiserver.Server
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	harness.RunTests(m, func(s *harness.Scope) {
		programs = harness.Build(s, "./operators/cmd/...", "./tools/cmd/tenure")
		for mode := range servers {
			servers[mode] = programs.StartAPIServer(s, apiserver.Mode(mode))
		}
	})
}

const duration = 6 * time.Second

// A fixture is one test's namespace, with one election and an admin's client.
type fixture struct {
	*testing.T
	*harness.Testbed
	client.WithWatch
	replicas workload.Group
	route    harness.Route // the controller's proxy to the API server
}

func newFixture(t *testing.T, mode apiserver.Mode) *fixture {
	t.Parallel()
	server, b := servers[mode], harness.NewTestbed(t, programs, 2*time.Minute)
	b.PollInterval = 20 * time.Millisecond // A check can be a request.
	f := &fixture{T: t, Testbed: b, WithWatch: server.Client, route: b.UseAPIServer(server, server.ElectionController)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.replicas.Terms(), f.lease())
		}
		f.Must(f.replicas.Close())
	})
	return f
}

func (f *fixture) run(program string, args ...string) *harness.Process {
	return f.Start(program, program, args...)
}

func (f *fixture) startController(flags ...string) *harness.Process {
	return f.run("election-controller", slices.Concat(f.route.Flags, []string{"--window=3s"}, flags)...).AwaitLog("msg=electing")
}

// addCandidate starts a replica that is named after its version.
func (f *fixture) addCandidate(election workload.Election, version string, strategies ...v1alpha1.Strategy) *workload.Replica {
	return f.replicas.Start(f.Ctx, f.Kube.Admin, election, candidate.Config{
		Namespace: f.Namespace, Lease: "lease", Name: version, BinaryVersion: version, Strategies: strategies, LeaseDuration: duration,
	})
}

// awaitLeader waits until the named replica leads, and returns its term.
func (f *fixture) awaitLeader(name string) (term workload.Term) {
	f.Until(name+" leads", func() bool {
		term = f.replicas.Working()
		return term.Name == name
	})
	return term
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.Namespace, Name: name}
}

// lease returns the election's Lease, or an empty one if it does not exist.
func (f *fixture) lease() *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease")}
	if err := f.Get(context.WithoutCancel(f.Ctx), client.ObjectKeyFromObject(lease), lease); client.IgnoreNotFound(err) != nil {
		f.Error(err)
	}
	return lease
}

func (f *fixture) awaitRenewals(n int) {
	for range n {
		was := f.lease().Spec.RenewTime
		f.Until("the Lease is renewed", func() bool { return !f.lease().Spec.RenewTime.Equal(was) })
	}
}

// declareOldest creates a LeaseCandidate with the oldest version, for which no process runs.
func (f *fixture) declareOldest() *v1alpha1.LeaseCandidate {
	const version = "1.0.0"
	c := &v1alpha1.LeaseCandidate{ObjectMeta: f.meta(version), Spec: v1alpha1.LeaseCandidateSpec{LeaseName: "lease", BinaryVersion: v1alpha1.Version(version)}}
	f.Must(f.Create(f.Ctx, c))
	return c
}

// background repeats step until stop is called or the test ends.
func (f *fixture) background(step func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.Ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			step(ctx)
		}
	})
	stop = func() { cancel(); running.Wait() }
	f.Cleanup(stop)
	return stop
}
