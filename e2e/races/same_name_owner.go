package races

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

var sameNameOwner = Race{
	Name:       "same-name-owner",
	Story:      "a set is deleted and recreated before its children are collected",
	Usual:      "look-up by name, and controllerutil's helpers",
	Kubernetes: true,
	script: func(s *stage) {
		namespace, c := s.namespace(), s.kube.Client
		operator, _ := s.startOperator(namespace)
		old := kube.Set(namespace, "llm", 2, 2)
		s.must(c.Create(s.ctx, old))
		s.awaitReconciled(old)

		// It leaves a ready child, a legacy child, and two Services, of which one has
		// lost its child already.
		s.must(operator.Terminate(s.ctx))
		children, services := s.children(namespace)
		s.require(len(children) == 2 && len(services) == 2, "the first set has %d children and %d Services", len(children), len(services))
		left, legacy := &children[0], kube.Child(namespace, "llm-"+disaggregated.Revision(old)+"-decode", 1, old)
		left.Status.ReadyReplicas = 2
		s.must(c.Status().Update(s.ctx, left))
		s.must(c.Delete(s.ctx, &children[1]))
		s.must(c.Create(s.ctx, legacy))
		s.must(c.Delete(s.ctx, old))

		set := kube.Set(namespace, "llm", 5, 5)
		set.Spec.Slices = 2
		s.must(c.Create(s.ctx, set))
		s.startOperator(namespace)
		s.awaitReconciled(set)

		var now lwsv1.LeaderWorkerSet
		s.damageIf(set.Status.ReadyReplicas > 0, "%d of the old set's replicas were read as ours", set.Status.ReadyReplicas)
		s.damageIf(!s.reread(left, &now), "the old child was deleted")
		s.damageIf(now.Generation != left.Generation, "the old child was scaled")
		s.damageIf(metav1.IsControlledBy(&now, set), "the old child was adopted")
		s.damageIf(!s.reread(legacy, &lwsv1.LeaderWorkerSet{}), "the old legacy child was deleted")
		changed := false
		for i := range services {
			var now corev1.Service
			changed = changed || !s.reread(&services[i], &now) || now.ResourceVersion != services[i].ResourceVersion
		}
		s.damageIf(changed, "the old Services were taken over")
		degraded := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.Degraded)
		s.damageIf(degraded == nil || !strings.Contains(degraded.Message, string(old.UID)), "its create passed for a success")

		// The collector comes by.
		s.must(c.Delete(s.ctx, left))
		s.must(c.Delete(s.ctx, &services[1]))
		s.until("the new set has all its children", func() bool {
			children, _ := s.children(namespace)
			ours := 0
			for i := range children {
				if metav1.IsControlledBy(&children[i], set) {
					ours++
				}
			}
			return ours == 4
		})
		s.instead("the new set named the old one as the holder, and went on once its child was gone")
	},
}
