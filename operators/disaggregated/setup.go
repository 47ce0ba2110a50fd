package disaggregated

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/tenure/tenure/libs/ownership"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// Setting blockOwnerDeletion on a child needs permission to update the owner's finalizers.
//
// +kubebuilder:rbac:groups=tenure.example.com,resources=disaggregatedsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=tenure.example.com,resources=disaggregatedsets/status;disaggregatedsets/finalizers,verbs=update
// +kubebuilder:rbac:groups=leaderworkerset.x-k8s.io,resources=leaderworkersets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// longestRetryDelay replaces controller-runtime's 1,000 s. Each event during a short outage counts as
// another failure, as when an API server that has just started refuses owner references to a CRD. So a
// set could otherwise wait for minutes after an outage of seconds.
const longestRetryDelay = 30 * time.Second

// setLabelIndex is the cache index of objects by the value of their set label.
const setLabelIndex = "disaggregated.setLabel"

// AddToScheme registers the types that the controller uses.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), lwsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager) error {
	plain := mgr.GetClient()
	r := &reconciler{
		getSet: func(ctx context.Context, key client.ObjectKey, set *v1alpha1.DisaggregatedSet) error {
			return plain.Get(ctx, key, set)
		},
		orphans: orphanFinder{
			listLabelled: func(ctx context.Context, set *v1alpha1.DisaggregatedSet, list client.ObjectList) error {
				return plain.List(ctx, list, client.InNamespace(set.Namespace), client.MatchingFields{setLabelIndex: set.Name}, client.UnsafeDisableDeepCopy)
			},
			getLive: mgr.GetAPIReader().Get,
		},
		guard: ownership.NewGuard(ownership.Config{
			Client: plain, APIReader: mgr.GetAPIReader(), ChildKinds: []client.Object{&lwsv1.LeaderWorkerSet{}, &corev1.Service{}},
		}),
		events: mgr.GetEventRecorder("ownership-operator"),
	}
	if err := addCaches(ctx, mgr, r.guard); err != nil {
		return fmt.Errorf("the API server must answer, and have the CRDs of DisaggregatedSet and LeaderWorkerSet: %w", err)
	}

	// Map events to sets by name, not by owner, so that a set is also reconciled when someone else's
	// object frees a name that the set needs, and when an object that it may adopt appears or loses its
	// controller.
	byName := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) (sets []reconcile.Request) {
		for _, name := range setsThatCouldWant(obj.GetName()) {
			sets = append(sets, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}})
		}
		return sets
	})
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.DisaggregatedSet{}).
		Watches(&lwsv1.LeaderWorkerSet{}, byName).
		Watches(&corev1.Service{}, byName).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 4,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, longestRetryDelay),
		}).
		Complete(r)
}

// addCaches makes the manager cache the three kinds, and index the children.
func addCaches(ctx context.Context, mgr manager.Manager, guard *ownership.Guard) error {
	if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.DisaggregatedSet{}); err != nil {
		return err
	}
	kinds := []client.Object{&lwsv1.LeaderWorkerSet{}, &corev1.Service{}}
	for _, kind := range kinds {
		if err := mgr.GetFieldIndexer().IndexField(ctx, kind, setLabelIndex, func(obj client.Object) []string {
			if set, ok := obj.GetLabels()[v1alpha1.SetLabel]; ok {
				return []string{set}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return guard.Index(ctx, mgr.GetFieldIndexer(), kinds...)
}
