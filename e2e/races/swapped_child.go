package races

import (
	"fmt"
	"net/http"
	"strings"

	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/traces"
	"github.com/tenure/tenure/operators/disaggregated"
)

var swappedChild = Race{
	Name:       "swapped-child",
	Story:      "a child is replaced between the ownership check and the write",
	Usual:      "check the controller, then patch or delete",
	Kubernetes: true,
	script: func(s *stage) {
		_, route := s.startOperator("--check-owner")
		set := s.createSet(2, 1, 1)
		s.awaitReconciled(set)
		s.begin()

		// swap puts someone else's object in a child's place, while a write is on its way.
		swap := func(method string, slice int, cause func()) (replacement *lwsv1.LeaderWorkerSet) {
			name := disaggregated.ChildName(set.Name, slice, disaggregated.Revision(set), "prefill")
			label := fmt.Sprint("child ", slice)
			oursGoes := s.holds("the set", label)
			write := route.Hold(s.ctx, method, "/"+name)
			s.edit(set, cause)
			s.must(write.Wait())
			ours := kube.Child(s.namespace, name, 0, nil)
			s.reread(ours, ours)
			s.must(s.kube.Client.Delete(s.ctx, ours))
			oursGoes()
			replacement = s.createChild(name, nil)
			s.holds("someone else", label)
			s.must(write.Deliver())
			s.note("step", "a %s of %s arrives after the swap", method, label)
			s.awaitReconciled(set)

			// The request itself named the span that has the refusal.
			path := inProgram + "disaggregatedset.reconcile > ownership." + strings.ToLower(method)
			s.expect(path, "the refusal of the held request", func(_ traces.Spans, span traces.Span) bool {
				return strings.Contains(write.Header.Get("Traceparent"), span.ID) && span.Has("ownership.refused", facts{"owner_uid": string(set.UID), "uid": string(ours.UID), "reason": "changed"})
			})
			return replacement
		}

		var now lwsv1.LeaderWorkerSet
		theirs := swap(http.MethodPatch, 0, func() { set.Spec.Roles[0].Spec.Replicas = new(int32(2)) })
		s.require(s.reread(theirs, &now), "the replacement is gone")
		s.damageIf(now.Generation != theirs.Generation, "the replacement was scaled from 0 to %d", *now.Spec.Replicas)

		s.traced(inProgram+"disaggregatedset.reconcile > ownership.create", "ownership.refused", facts{"uid": string(theirs.UID), "reason": "foreign"})

		theirs = swap(http.MethodDelete, 1, func() { set.Spec.Slices = 1 })
		s.damageIf(!s.reread(theirs, &now), "the replacement was deleted")
		s.instead("the API server refused the patch and the delete")
	},
}
