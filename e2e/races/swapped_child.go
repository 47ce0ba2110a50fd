package races

import (
	"net/http"

	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/operators/disaggregated"
)

var swappedChild = Race{
	Name:       "swapped-child",
	Story:      "a child is replaced between the ownership check and the write",
	Usual:      "check the controller, then patch or delete",
	Kubernetes: true,
	script: func(s *stage) {
		namespace, c := s.namespace(), s.kube.Client
		_, route := s.startOperator(namespace, "--check-owner")
		set := kube.Set(namespace, "llm", 1, 1)
		set.Spec.Slices = 2
		s.must(c.Create(s.ctx, set))
		s.awaitReconciled(set)

		// swap puts someone else's object in a child's place, while a write is on its way.
		swap := func(method string, slice int, cause func()) (replacement *lwsv1.LeaderWorkerSet) {
			replacement = kube.Child(namespace, disaggregated.ChildName(set.Name, slice, disaggregated.Revision(set), "prefill"), 7, nil)
			write := route.Hold(s.ctx, method, "/"+replacement.Name)
			s.edit(set, cause)
			s.must(write.Wait())
			s.must(c.Delete(s.ctx, replacement))
			s.must(c.Create(s.ctx, replacement))
			s.must(write.Deliver())
			s.awaitReconciled(set)
			return replacement
		}

		var now lwsv1.LeaderWorkerSet
		theirs := swap(http.MethodPatch, 0, func() { set.Spec.Roles[0].Spec.Replicas = new(int32(3)) })
		s.require(s.reread(theirs, &now), "the replacement is gone")
		s.damageIf(now.ResourceVersion != theirs.ResourceVersion, "the replacement was scaled from 7 to %d", *now.Spec.Replicas)

		theirs = swap(http.MethodDelete, 1, func() { set.Spec.Slices = 1 })
		s.damageIf(!s.reread(theirs, &now), "the replacement was deleted")
		s.instead("the API server refused the patch and the delete")
	},
}
