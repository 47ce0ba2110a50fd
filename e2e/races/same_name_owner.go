package races

import (
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

var sameNameOwner = Race{
	Name:          "same-name-owner",
	Story:         "a set is deleted and recreated before its children are collected",
	UnguardedCode: "look-up by name, and controllerutil's helpers",
	Kubernetes:    true,
	script: func(r *run) {
		// The operator creates the children of a first set.
		operator, _ := r.startOperator()
		old := r.createSet(1, 1, 1)
		r.awaitReconciled(old)
		r.beginTimeline()
		endOldSetBar := r.drawHolder("old set", "child")

		// That set is deleted. It leaves behind a ready child, a legacy child (whose name has no slice
		// number), and two Services, one of which has lost its child already.
		operator.Terminate()
		children, services := r.children()
		r.Require(len(children) == 2 && len(services) == 2, "the first set has %d children and %d Services", len(children), len(services))
		oldChild, legacy := &children[0], r.createChild("llm-"+disaggregated.Revision(old)+"-decode", old)
		r.Must(r.Kube.Client.Delete(r.Ctx, &children[1]))
		r.awaitReady(oldChild)
		removeOldChildren := r.deleteKeepingChildren(old, oldChild, legacy, &services[0], &services[1])

		// A new set has the same name, so it wants the same names for its children.
		set := r.createSet(2, 1, 2)
		r.noteStep("the set is deleted, and created again")
		_, route := r.startOperator()
		r.awaitReconciled(set)

		// Did the operator treat what the old set left as the new set's?
		var now lwsv1.LeaderWorkerSet
		r.Require(r.stillExists(oldChild, &now), "the old child is gone")
		children, _ = r.children()
		ready := int32(0)
		for _, child := range children {
			if child.UID != oldChild.UID {
				ready += child.Status.ReadyReplicas
			}
		}
		r.damageIf(set.Status.ReadyReplicas > ready, "the old child's replicas were read as ours")
		r.damageIf(*now.Spec.Replicas != *oldChild.Spec.Replicas, "the old child was scaled")
		adopted := metav1.IsControlledBy(&now, set)
		if adopted {
			r.drawHolder("new set", "child")
		}
		r.damageIf(adopted, "the old child was adopted")
		// The finalizer would hide a deletion, so count requests. The new set has nothing to delete.
		r.damageIf(route.Requests()[http.MethodDelete] > 0, "the old legacy child was deleted")
		changed := false
		for i := range services {
			var now corev1.Service
			changed = changed || !r.stillExists(&services[i], &now) || now.ResourceVersion != services[i].ResourceVersion
		}
		r.damageIf(changed, "the old Services were taken over")
		degraded := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.Degraded)
		r.damageIf(degraded == nil || !strings.Contains(degraded.Message, string(old.UID)), "the name conflict was not reported")

		// Once the old children are gone, the new set must get its own.
		removeOldChildren()
		endOldSetBar()
		r.Until("the new set has all its children", func() bool {
			children, _ := r.children()
			ours := 0
			for i := range children {
				if metav1.IsControlledBy(&children[i], set) {
					ours++
				}
			}
			return ours == 4
		})
		if !adopted {
			r.drawHolder("new set", "child")
		}
		r.otherwiseSafe("the new set named the old one as the holder, and went on once its child was gone")
		r.expectEvent(inProgram+"disaggregatedset.reconcile > ownership.create", "ownership.refused", attrs{"owner_uid": string(set.UID), "held_by_uid": string(old.UID)})
	},
}
