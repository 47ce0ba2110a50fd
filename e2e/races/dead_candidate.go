package races

import (
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var deadCandidate = Race{
	Name:          "dead-candidate",
	Story:         "the best candidate dies before the election; another dies just after it is preferred",
	UnguardedCode: "the best version wins, with no ping",
	Kubernetes:    true,
	script: func(r *run) {
		// The best candidate, which is the one with the oldest version, dies before the controller starts.
		live, dead := r.startCandidate("live", "1.2.0"), r.startCandidate("dead", "1.1.0")
		dead.Kill()
		controller := r.startElectionController()
		var holder string
		r.Until("the Lease has a holder", func() bool {
			holder = v1alpha1.Holder(r.lease())
			return holder != ""
		})
		r.damageIf(holder == dead.Name, "a candidate that never answered was elected")

		// Its LeaseCandidate is removed, so that the live candidate leads in both runs.
		r.Must(r.Kube.Client.Delete(r.Ctx, &v1alpha1.LeaseCandidate{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: dead.Name}}))
		r.Until("the live candidate leads", func() bool { return isLeading(live) })

		// A better candidate appears, and the controller asks the leader to step down for it. It dies
		// before the leader reads that request. The leader is frozen only once the new candidate
		// runs, so that the leader's term does not expire while a pod starts.
		r.Must(controller.Freeze())
		better := r.startCandidate("better", "1.0.0")
		r.Must(live.Freeze())
		r.Must(controller.Resume())
		r.Until("the better candidate is preferred", func() bool { return v1alpha1.PreferredHolder(r.lease()) == better.Name })
		r.Must(better.Signal(syscall.SIGKILL))
		r.Must(live.Resume())

		// The leader steps down for the dead candidate, and has to be elected again.
		live.AwaitLog("cause=preferred")
		r.damageIf(!r.leadsInTime(live), "there was no leader for over %v", electionTime)
		r.otherwiseSafe("neither dead one led, and the live one soon led again")
		r.expectEvent(inProgram+"election.step", "candidate.refused", attrs{"holder": dead.Name, "held_by": live.Name, "reason": "silent"})
	},
}
