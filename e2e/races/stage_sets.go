package races

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/pods"
	"github.com/tenure/tenure/operators/api/v1alpha1"
	"github.com/tenure/tenure/operators/disaggregated"
)

// idle is the template of every pod. They run only on kind.
func idle() lwsv1.LeaderWorkerTemplate {
	return lwsv1.LeaderWorkerTemplate{WorkerTemplate: corev1.PodTemplateSpec{Spec: pods.Spec("tenure-demo", "idle")}}
}

// createSet creates a set named llm.
func (s *stage) createSet(copies, prefill, decode int32) *v1alpha1.DisaggregatedSet {
	set := kube.Set(s.namespace, "llm", prefill, decode)
	set.Spec.Slices = copies
	for i := range set.Spec.Roles {
		set.Spec.Roles[i].Spec.LeaderWorkerTemplate = idle()
	}
	s.must(s.kube.Client.Create(s.ctx, set))
	return set
}

// createChild creates a child with no replicas. Its owner may be nil.
func (s *stage) createChild(name string, owner *v1alpha1.DisaggregatedSet) *lwsv1.LeaderWorkerSet {
	child := kube.Child(s.namespace, name, 0, owner)
	child.Spec.LeaderWorkerTemplate = idle()
	s.must(s.kube.Client.Create(s.ctx, child))
	return child
}

// awaitReady waits for a child's pods, or reports them ready where none run.
func (s *stage) awaitReady(child *lwsv1.LeaderWorkerSet) {
	if !s.pods {
		child.Status.ReadyReplicas = *child.Spec.Replicas
		s.must(s.kube.Client.Status().Update(s.ctx, child))
	}
	s.until(child.Name+" is ready", func() bool { return s.reread(child, child) && child.Status.ReadyReplicas == *child.Spec.Replicas })
}

// outlive deletes an owner, and keeps its children from the garbage collector until collect
// is called. Where there is no collector, collect deletes them.
func (s *stage) outlive(owner client.Object, children ...client.Object) (collect func()) {
	setFinalizers := func(list string) {
		for _, child := range children {
			s.must(client.IgnoreNotFound(s.kube.Client.Patch(s.ctx, child, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":`+list+`}}`)))))
		}
	}
	setFinalizers(`["tenure.example.com/race"]`)
	s.must(s.kube.Client.Delete(s.ctx, owner))
	for _, child := range children {
		s.until("the collector has come for "+child.GetName(), func() bool {
			return !s.pods || (s.reread(child, child) && child.GetDeletionTimestamp() != nil)
		})
	}
	return func() {
		for _, child := range children {
			if !s.pods {
				s.must(client.IgnoreNotFound(s.kube.Client.Delete(s.ctx, child)))
			}
		}
		setFinalizers("null")
	}
}

// startOperator starts this side's operator. Only the unguarded one gets usualFlags.
func (s *stage) startOperator(usualFlags ...string) (*lab.Process, lab.Route) {
	route, err := s.lab.Route(s.kube.Operator, s.namespace)
	s.must(err)
	program, args := "ownership-operator", route.Flags
	if !s.guarded {
		program, args = "tenure-demo", slices.Concat([]string{"unguarded-operator"}, args, usualFlags)
	}
	p, err := s.lab.Run("operator", program, args...)
	s.must(err)
	return p, route
}

// awaitReconciled waits until the operator has reported on the set's spec.
func (s *stage) awaitReconciled(set *v1alpha1.DisaggregatedSet) {
	s.until("the operator has been through the set", func() bool {
		s.must(s.kube.Client.Get(s.ctx, client.ObjectKeyFromObject(set), set))
		return set.Status.ObservedGeneration == set.Generation
	})
}

func (s *stage) edit(set *v1alpha1.DisaggregatedSet, change func()) {
	s.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		s.must(s.kube.Client.Get(s.ctx, client.ObjectKeyFromObject(set), set))
		change()
		return s.kube.Client.Update(s.ctx, set)
	}))
}

// children leaves out the Services that LeaderWorkerSet's controller makes.
func (s *stage) children() ([]lwsv1.LeaderWorkerSet, []corev1.Service) {
	var (
		children lwsv1.LeaderWorkerSetList
		services corev1.ServiceList
	)
	s.must(s.kube.Client.List(s.ctx, &children, client.InNamespace(s.namespace)))
	s.must(s.kube.Client.List(s.ctx, &services, client.InNamespace(s.namespace)))
	return children.Items, slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return !strings.HasSuffix(s.Name, disaggregated.ServiceSuffix) })
}

// reread reads what is under obj's name into now, and reports whether that is still obj.
func (s *stage) reread(obj, now client.Object) bool {
	uid := obj.GetUID()
	err := s.kube.Client.Get(s.ctx, client.ObjectKeyFromObject(obj), now)
	if apierrors.IsNotFound(err) {
		return false
	}
	s.must(err)
	return now.GetUID() == uid
}
