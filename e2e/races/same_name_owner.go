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
	Name:       "same-name-owner",
	Story:      "a set is deleted and recreated before its children are collected",
	Usual:      "look-up by name, and controllerutil's helpers",
	Kubernetes: true,
	script: func(s *stage) {
		operator, _ := s.startOperator()
		old := s.createSet(1, 1, 1)
		s.awaitReconciled(old)
		s.begin()
		oldGoes := s.holds("old set", "child")

		// It leaves a ready child, a legacy child, and two Services, of which one has
		// lost its child already.
		s.must(operator.Terminate(s.ctx))
		children, services := s.children()
		s.require(len(children) == 2 && len(services) == 2, "the first set has %d children and %d Services", len(children), len(services))
		left, legacy := &children[0], s.createChild("llm-"+disaggregated.Revision(old)+"-decode", old)
		s.must(s.kube.Client.Delete(s.ctx, &children[1]))
		s.awaitReady(left)
		collect := s.outlive(old, left, legacy, &services[0], &services[1])

		set := s.createSet(2, 1, 2)
		s.note("step", "the set is deleted, and created again")
		_, route := s.startOperator()
		s.awaitReconciled(set)

		var now lwsv1.LeaderWorkerSet
		s.require(s.reread(left, &now), "the old child is gone")
		children, _ = s.children()
		ready := int32(0)
		for _, child := range children {
			if child.UID != left.UID {
				ready += child.Status.ReadyReplicas
			}
		}
		s.damageIf(set.Status.ReadyReplicas > ready, "the old child's replicas were read as ours")
		s.damageIf(*now.Spec.Replicas != *left.Spec.Replicas, "the old child was scaled")
		adopted := metav1.IsControlledBy(&now, set)
		if adopted {
			s.holds("new set", "child")
		}
		s.damageIf(adopted, "the old child was adopted")
		// The finalizer hides a deletion, but the new set has nothing of its own to delete.
		s.damageIf(route.Requests()[http.MethodDelete] > 0, "the old legacy child was deleted")
		changed := false
		for i := range services {
			var now corev1.Service
			changed = changed || !s.reread(&services[i], &now) || now.ResourceVersion != services[i].ResourceVersion
		}
		s.damageIf(changed, "the old Services were taken over")
		degraded := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.Degraded)
		s.damageIf(degraded == nil || !strings.Contains(degraded.Message, string(old.UID)), "its create passed for a success")

		collect()
		oldGoes()
		s.until("the new set has all its children", func() bool {
			children, _ := s.children()
			ours := 0
			for i := range children {
				if metav1.IsControlledBy(&children[i], set) {
					ours++
				}
			}
			return ours == 4
		})
		if !adopted {
			s.holds("new set", "child")
		}
		s.instead("the new set named the old one as the holder, and went on once its child was gone")
		s.traced(inProgram+"disaggregatedset.reconcile > ownership.create", "ownership.refused", facts{"owner_uid": string(set.UID), "held_by_uid": string(old.UID)})
	},
}
