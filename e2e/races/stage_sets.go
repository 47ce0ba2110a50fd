package races

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

func (s *stage) namespace() string {
	namespace, err := s.kube.Namespace(s.ctx)
	s.must(err)
	return namespace
}

// startOperator starts this side's operator. Only the unguarded one gets usualFlags.
func (s *stage) startOperator(namespace string, usualFlags ...string) (*lab.Process, lab.Route) {
	route, err := s.lab.Route(s.kube.Operator, namespace)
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

func (s *stage) children(namespace string) ([]lwsv1.LeaderWorkerSet, []corev1.Service) {
	var (
		children lwsv1.LeaderWorkerSetList
		services corev1.ServiceList
	)
	s.must(s.kube.Client.List(s.ctx, &children, client.InNamespace(namespace)))
	s.must(s.kube.Client.List(s.ctx, &services, client.InNamespace(namespace)))
	return children.Items, services.Items
}

// reread reads what is under obj's name into now, and reports whether that is still obj.
func (s *stage) reread(obj, now client.Object) bool {
	err := s.kube.Client.Get(s.ctx, client.ObjectKeyFromObject(obj), now)
	if apierrors.IsNotFound(err) {
		return false
	}
	s.must(err)
	return now.GetUID() == obj.GetUID()
}
