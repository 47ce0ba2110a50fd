package races

import (
	"fmt"
	"net/http"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/harness/traces"
	"github.com/tenure/tenure/e2e/samples/sets"
	"github.com/tenure/tenure/operators/disaggregated"
)

var swappedChild = Race{
	Name:          "swapped-child",
	Story:         "a child is replaced between the ownership check and the write",
	UnguardedCode: "check the controller, then patch or delete",
	Kubernetes:    true,
	script: func(r *run) {
		// The operator creates a set's children. Even the unguarded one checks the owner before a write.
		_, route := r.startOperator("--check-owner")
		set := r.createSet(2, 1, 1)
		r.awaitReconciled(set)
		r.beginTimeline()

		// swap changes the set, holds back the operator's write to a child, puts someone else's object
		// in that child's place, and then delivers the write.
		swap := func(method string, slice int, changeSet func()) (replacement *lwsv1.LeaderWorkerSet) {
			name := disaggregated.ChildName(set.Name, slice, disaggregated.Revision(set), "prefill")
			label := fmt.Sprint("child ", slice)
			endOurBar := r.drawHolder("the set", label)
			write := route.Hold(r.Ctx, method, "/"+name)
			sets.Edit(r.Testbed, set, changeSet)
			r.Must(write.Wait())
			ours := sets.Child(r.Namespace, name, 0, nil)
			r.Must(r.Kube.Client.Get(r.Ctx, client.ObjectKeyFromObject(ours), ours))
			r.Must(r.Kube.Client.Delete(r.Ctx, ours))
			endOurBar()
			replacement = r.createChild(name, nil)
			r.drawHolder("someone else", label)
			r.Must(write.Deliver())
			r.noteStep("a %s of %s arrives after the swap", method, label)
			r.awaitReconciled(set)

			// The refusal must be recorded on the span named in the held request's trace header.
			path := inProgram + "disaggregatedset.reconcile > ownership." + strings.ToLower(method)
			r.expectSpan(path, "the refusal of the held request", func(_ traces.Spans, span traces.Span) bool {
				return strings.Contains(write.Header.Get("Traceparent"), span.ID) &&
					span.Has("ownership.refused", attrs{"owner_uid": string(set.UID), "uid": string(ours.UID), "reason": "changed"})
			})
			return replacement
		}

		// First the operator scales a child up.
		var now lwsv1.LeaderWorkerSet
		theirs := swap(http.MethodPatch, 0, func() { set.Spec.Roles[0].Spec.Replicas = new(int32(2)) })
		r.Require(r.stillExists(theirs, &now), "the replacement is gone")
		r.damageIf(now.Generation != theirs.Generation, "the replacement was scaled from 0 to %d", *now.Spec.Replicas)
		r.expectEvent(inProgram+"disaggregatedset.reconcile > ownership.create", "ownership.refused", attrs{"uid": string(theirs.UID), "reason": "foreign"})

		// Then it deletes a child that the set no longer needs.
		theirs = swap(http.MethodDelete, 1, func() { set.Spec.Slices = 1 })
		r.damageIf(!r.stillExists(theirs, &now), "the replacement was deleted")
		r.otherwiseSafe("the API server refused the patch and the delete")
	},
}
