package races

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

const electionWindow, leaseDuration = 3 * time.Second, 6 * time.Second

// An election is replicas of the sample workload in one namespace.
type election struct {
	*stage
	// plain means client-go's election, with no controller.
	plain bool
}

// A replica is a process that claims a version.
type replica struct {
	*lab.Process
	version string
}

func (r replica) working() bool { return !r.Exited() && lab.Working(r.Process) }

func (e election) startController() *lab.Process {
	route, err := e.lab.Route(e.kube.Elector, e.namespace)
	e.must(err)
	program, args := "election-controller", slices.Concat(route.Flags, []string{"--window=" + electionWindow.String()})
	if !e.guarded {
		program, args = "tenure-demo", slices.Insert(route.Flags, 0, "unguarded-elector")
	}
	p, err := e.lab.Run("controller", program, args...)
	e.must(err)
	e.awaitLog(p, "electing")
	return p
}

// start waits until the replica stands for election.
func (e election) start(name, version string) replica {
	user, command := e.kube.Candidate, "workload"
	if e.plain {
		// client-go creates the Lease itself, as only the controller may otherwise.
		user, command = e.kube.Elector, "unguarded-workload"
	}
	route, err := e.lab.Route(user, e.namespace)
	e.must(err)
	p, err := e.lab.Run(name, "tenure-demo",
		slices.Concat([]string{command, "--name=" + name, "--binary-version=" + version, "--lease-duration=" + leaseDuration.String()}, route.Flags)...)
	e.must(err)
	e.awaitLog(p, "campaigning")
	return replica{p, version}
}

// lease is empty until there is one.
func (e election) lease() *coordinationv1.Lease {
	lease := &coordinationv1.Lease{}
	e.must(client.IgnoreNotFound(e.kube.Client.Get(e.ctx, client.ObjectKey{Namespace: e.namespace, Name: "workload"}, lease)))
	return lease
}

// awaitHolder waits until the Lease names someone other than former.
func (e election) awaitHolder(former string) (holder string) {
	e.until("the Lease has a new holder", func() bool {
		holder = v1alpha1.Holder(e.lease())
		return holder != "" && holder != former
	})
	return holder
}

// within reports whether cond comes about in the window and one Lease duration, which is
// what a coordinated election promises.
func (e election) within(cond func() bool) (met bool) {
	start := time.Now()
	e.until("the time is up", func() bool {
		met = cond()
		return met || time.Since(start) > electionWindow+leaseDuration
	})
	return met
}

// awaited reports whether a candidate is being waited for: it has a ping to answer, or the
// Lease to accept.
func (e election) awaited(name string) bool {
	var c v1alpha1.LeaseCandidate
	e.must(client.IgnoreNotFound(e.kube.Client.Get(e.ctx, client.ObjectKey{Namespace: e.namespace, Name: name}, &c)))
	return c.Spec.Pinged() || v1alpha1.Holder(e.lease()) == name
}
