package races

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/workload"
)

const (
	electionWindow = 3 * time.Second
	leaseDuration  = 6 * time.Second
	// electionTime is the time within which a coordinated election promises to make the best
	// candidate the leader.
	electionTime = electionWindow + leaseDuration
)

func (r *run) startElectionController() *harness.Process {
	guarded := "election-controller --window=" + electionWindow.String()
	return r.startVariant("controller", guarded, "unguarded-elector", r.Route(r.Kube.ElectionController).Flags...).AwaitLog("electing")
}

// startCandidate starts a replica of the sample workload in the coordinated election.
func (r *run) startCandidate(name, version string) *harness.Process {
	return r.startReplica("workload", r.Kube.Candidate, name, version)
}

// startPlainReplica starts a replica in client-go's plain election. It runs with the controller's
// role, because it creates the Lease itself.
func (r *run) startPlainReplica(name, version string) *harness.Process {
	return r.startReplica("unguarded-workload", r.Kube.ElectionController, name, version)
}

func (r *run) startReplica(command string, user *rest.Config, name, version string) *harness.Process {
	args := []string{command, "--name=" + name, "--binary-version=" + version, "--lease-duration=" + leaseDuration.String()}
	return r.Start(name, "tenure-demo", append(args, r.Route(user).Flags...)...).AwaitLog("campaigning")
}

// isLeading reports whether a replica is doing the leader's work, going by its own log.
func isLeading(replica *harness.Process) bool {
	return !replica.Exited() && workload.Working(replica.Lines())
}

// leadsInTime reports whether a replica leads within electionTime.
func (r *run) leadsInTime(replica *harness.Process) (led bool) {
	start := time.Now()
	r.Until(replica.Name+" leads or the time is up", func() bool {
		led = isLeading(replica)
		return led || time.Since(start) > electionTime
	})
	return led
}

// lease returns the workload's Lease, or an empty one if there is none yet.
func (r *run) lease() *coordinationv1.Lease {
	lease := &coordinationv1.Lease{}
	r.Must(client.IgnoreNotFound(r.Kube.Client.Get(r.Ctx, client.ObjectKey{Namespace: r.Namespace, Name: "workload"}, lease)))
	return lease
}
