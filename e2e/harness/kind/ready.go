package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// ErrNoImage means that the node lacks an image, and cannot pull it.
var ErrNoImage = errors.New("its image cannot be pulled")

// AwaitRollout waits up to five minutes until a Deployment, a StatefulSet or a DisaggregatedSet has
// exactly its desired replicas, all updated and ready. It reads the object into workload. For a
// StatefulSet with the OnDelete strategy, it evicts the outdated pods.
func (c *Cluster) AwaitRollout(ctx context.Context, workload client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var stuck []string
	err := harness.Run(ctx, func(s *harness.Scope) {
		s.PollInterval = 200 * time.Millisecond
		s.Until(workload.GetName()+" is ready", func() bool {
			s.Must(c.Client.Get(ctx, client.ObjectKeyFromObject(workload), workload))
			if rolledOut(workload) {
				return true
			}
			if set, ok := workload.(*appsv1.StatefulSet); ok && set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
				c.evictOutdated(s, set)
			}
			var err error
			stuck, err = c.waitingPods(ctx, workload)
			s.Must(err)
			return false
		})
	})
	if err != nil && len(stuck) > 0 {
		return fmt.Errorf("%w (%s)", err, strings.Join(stuck, "; "))
	}
	return err
}

// evictOutdated evicts the pods of an earlier revision, as far as the disruption budget allows.
func (c *Cluster) evictOutdated(s *harness.Scope, set *appsv1.StatefulSet) {
	if set.Status.ObservedGeneration != set.Generation {
		return // Its status does not name the new revision yet.
	}
	var pods corev1.PodList
	s.Must(c.Client.List(s.Ctx, &pods, client.InNamespace(set.Namespace), client.MatchingLabels(set.Spec.Selector.MatchLabels)))
	for _, pod := range pods.Items {
		if pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision || pod.DeletionTimestamp != nil {
			continue
		}
		err := c.Kube.CoreV1().Pods(pod.Namespace).EvictV1(s.Ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		})
		// The budget refuses with "too many requests". The other two mean that the pod is gone.
		if !apierrors.IsTooManyRequests(err) && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			s.Must(err)
		}
	}
}

func rolledOut(workload client.Object) bool {
	settled := func(observed int64, want, total, updated, ready int32) bool {
		return observed == workload.GetGeneration() && total == want && updated == want && ready == want
	}
	switch w := workload.(type) {
	case *appsv1.Deployment:
		return settled(w.Status.ObservedGeneration, *w.Spec.Replicas, w.Status.Replicas, w.Status.UpdatedReplicas, w.Status.ReadyReplicas)
	case *appsv1.StatefulSet:
		return settled(w.Status.ObservedGeneration, *w.Spec.Replicas, w.Status.Replicas, w.Status.UpdatedReplicas, w.Status.ReadyReplicas)
	case *v1alpha1.DisaggregatedSet:
		var want int32
		for _, role := range w.Spec.Roles {
			want += w.Spec.Slices * *role.Spec.Replicas
		}
		return settled(w.Status.ObservedGeneration, want, w.Status.Replicas, w.Status.UpdatedReplicas, w.Status.ReadyReplicas)
	default:
		panic(fmt.Sprintf("%T is not a workload", workload))
	}
}

// waitingPods returns why a workload's pods have not started. It finds them by their name prefix.
func (c *Cluster) waitingPods(ctx context.Context, workload client.Object) (reasons []string, err error) {
	all, err := c.Kube.CoreV1().Pods(workload.GetNamespace()).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	for _, pod := range all.Items {
		if !strings.HasPrefix(pod.Name, workload.GetName()+"-") {
			continue
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
				reasons = append(reasons, pod.Name+": "+condition.Message)
			}
		}
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil {
				reasons = append(reasons, pod.Name+": "+waiting.Reason)
				if waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff" {
					err = ErrNoImage
				}
			}
		}
	}
	return reasons, err
}
