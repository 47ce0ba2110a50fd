package races

import (
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

var deadCandidate = Race{
	Name:       "dead-candidate",
	Story:      "the best candidate dies unanswered, and another vanishes once it is preferred",
	Usual:      "the best version wins, with no ping",
	Kubernetes: true,
	script: func(s *stage) {
		e := election{stage: s}
		live, dead := e.start("live", "1.2.0"), e.start("dead", "1.1.0")
		dead.Kill()
		controller := e.startController()
		s.damageIf(e.awaitHolder("") == dead.Name, "a candidate that never answered was elected")
		s.must(s.kube.Client.Delete(s.ctx, &v1alpha1.LeaseCandidate{ObjectMeta: metav1.ObjectMeta{Namespace: e.namespace, Name: dead.Name}}))
		s.until("the live one works", live.working)

		// The holder hears of a better one only when that has died. It is frozen just for that
		// moment, so that its term does not expire while a pod starts.
		s.must(controller.Freeze())
		better := e.start("better", "1.0.0")
		s.must(live.Freeze())
		s.must(controller.Resume())
		s.until("the better one is preferred", func() bool { return v1alpha1.PreferredHolder(e.lease()) == better.Name })
		s.must(better.Signal(syscall.SIGKILL))
		s.must(live.Resume())
		s.awaitLog(live.Process, "cause=preferred")
		s.damageIf(!e.within(live.working), "there was no leader for over %v", electionWindow+leaseDuration)
		s.instead("neither dead one led, and the live one soon led again")
		s.traced(inProgram+"election.step", "candidate.refused", facts{"holder": dead.Name, "held_by": live.Name, "reason": "silent"})
	},
}
