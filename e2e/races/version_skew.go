package races

import (
	"slices"
	"syscall"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var versionSkew = Race{
	Name:          "version-skew",
	Story:         "three replicas are upgraded one by one, and then one is rolled back",
	UnguardedCode: "client-go's plain leader election",
	Kubernetes:    true,
	script: func(r *run) {
		// Three replicas start with the same version. Only the guarded election has a controller.
		start := r.startPlainReplica
		if r.guarded {
			start = r.startCandidate
			r.startElectionController()
		}
		replicas := []*harness.Process{start("a", "1.0.0"), start("b", "1.0.0"), start("c", "1.0.0")}
		awaitLeader := func() (i int) {
			r.Until("one replica leads", func() bool {
				i = slices.IndexFunc(replicas, isLeading)
				return i >= 0
			})
			return i
		}
		replace := func(i int, version string) {
			replicas[i].Terminate()
			replicas[i] = start(replicas[i].Name, version)
			r.noteStep("%s is now %s", replicas[i].Name, version)
		}

		// One standby is upgraded, and then the leader stops. The standby that still has the old
		// version is slow to react, but it must win.
		first := awaitLeader()
		r.beginTimeline()
		upgraded, old := (first+1)%3, (first+2)%3
		replace(upgraded, "1.1.0")
		r.Must(replicas[old].Freeze())
		r.Must(replicas[first].Signal(syscall.SIGTERM))
		r.Until("the election is decided, or waits for the slow one", func() bool {
			return isLeading(replicas[upgraded]) || r.electionWaitsFor(replicas[old].Name)
		})
		r.Must(replicas[old].Resume())
		replicas[first].AwaitExit()
		r.damageIf(awaitLeader() == upgraded, "1.1.0 won an election against 1.0.0")
		r.expectEvent(inProgram+"election.step", "candidate.refused", attrs{"holder": replicas[upgraded].Name, "held_by": replicas[old].Name})
		r.expectLink(inProgram+"candidate.term", replicas[old].Name, replicas[first].Name)

		// The upgrade finishes, and then a standby is rolled back. It must take over.
		replicas[first] = start(replicas[first].Name, "1.1.0")
		r.noteStep("%s is now 1.1.0", replicas[first].Name)
		replace(old, "1.1.0")
		rolledBack := (awaitLeader() + 1) % 3
		replace(rolledBack, "1.0.0")
		r.damageIf(!r.leadsInTime(replicas[rolledBack]), "1.1.0 still led %v after the rollback", electionTime)
		r.otherwiseSafe("1.0.0 led for as long as it ran, and again after the rollback")
	},
}

// electionWaitsFor reports whether the controller has pinged a candidate and has no answer yet, or
// has made it the Lease's holder.
func (r *run) electionWaitsFor(name string) bool {
	var c v1alpha1.LeaseCandidate
	r.Must(client.IgnoreNotFound(r.Kube.Client.Get(r.Ctx, client.ObjectKey{Namespace: r.Namespace, Name: name}, &c)))
	return c.Spec.Pinged() || v1alpha1.Holder(r.lease()) == name
}
