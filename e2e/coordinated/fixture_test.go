package coordinated_test

import (
	"context"
	"log"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/workload"
	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var (
	programs lab.Programs
	clusters [kube.GateOn + 1]*kube.Cluster
)

func TestMain(m *testing.M) {
	built, remove, err := lab.Build(context.Background(), "./operators/cmd/...", "./tools/cmd/tenure")
	if err != nil {
		log.Panic(err)
	}
	defer remove()
	programs = built
	klog.SetLogger(logr.Discard())
	for mode := range clusters {
		if clusters[mode], err = programs.StartKube(context.Background(), kube.Mode(mode)); err != nil {
			log.Panic(err)
		}
		defer clusters[mode].Close()
	}
	m.Run()
}

const duration = 6 * time.Second

// A fixture is a namespace with one election.
type fixture struct {
	*testing.T
	client.Client
	workload.Roster
	lab.Tenant
	cluster *kube.Cluster
	ctx     context.Context
}

func newFixture(t *testing.T, mode kube.Mode) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	f := &fixture{T: t, Client: clusters[mode].Client, cluster: clusters[mode], ctx: ctx}
	var err error
	t.Cleanup(cancel)
	f.Tenant, err = programs.NewTenant(ctx, f.cluster, f.cluster.Elector)
	f.ok(err)
	t.Cleanup(func() {
		defer f.Finish(t)
		if t.Failed() {
			t.Log(f.Shifts(), f.lease())
		}
		f.ok(f.Close())
	})
	return f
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
		defer time.Sleep(15 * time.Millisecond) // A look can be a request.
		return cond()
	}))
}

func (f *fixture) run(program string, args ...string) *lab.Process {
	f.Helper()
	p, err := f.Lab.Run(program, program, args...)
	f.ok(err)
	return p
}

func (f *fixture) awaitLog(p *lab.Process, text string) {
	f.Helper()
	_, err := p.AwaitLog(f.ctx, text)
	f.ok(err)
}

func (f *fixture) startController(flags ...string) *lab.Process {
	f.Helper()
	p := f.run("election-controller", slices.Concat(f.Route.Flags, []string{"--window=3s"}, flags)...)
	f.awaitLog(p, "msg=electing")
	return p
}

// stand starts a replica that is named after its version.
func (f *fixture) stand(election workload.Election, version string, strategies ...v1alpha1.Strategy) *workload.Replica {
	return f.Start(f.ctx, f.cluster.Admin, election, candidate.Config{
		Namespace: f.Namespace, Lease: "lease", Name: version, BinaryVersion: version, Strategies: strategies, LeaseDuration: duration,
	})
}

func (f *fixture) works(name string) (shift workload.Shift) {
	f.Helper()
	f.until(name+" works", func() bool {
		shift = f.Working()
		return shift.Name == name
	})
	return shift
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.Namespace, Name: name}
}

// lease is empty while there is none.
func (f *fixture) lease() *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: f.meta("lease")}
	if err := f.Get(context.WithoutCancel(f.ctx), client.ObjectKeyFromObject(lease), lease); client.IgnoreNotFound(err) != nil {
		f.Error(err)
	}
	return lease
}

func (f *fixture) awaitRenewals(n int) {
	f.Helper()
	for range n {
		was := f.lease().Spec.RenewTime
		f.until("the Lease is renewed", func() bool { return !f.lease().Spec.RenewTime.Equal(was) })
	}
}

// declareOldest makes a candidate that no process stands behind.
func (f *fixture) declareOldest() *v1alpha1.LeaseCandidate {
	const version = "1.0.0"
	f.Helper()
	c := &v1alpha1.LeaseCandidate{ObjectMeta: f.meta(version), Spec: v1alpha1.LeaseCandidateSpec{LeaseName: "lease", BinaryVersion: v1alpha1.Version(version)}}
	f.ok(f.Create(f.ctx, c))
	return c
}

// background runs step again and again until the test ends.
func (f *fixture) background(step func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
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
