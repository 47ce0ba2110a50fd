package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/operators/api/v1alpha1"
)

// Until polls cond for up to five minutes, or until it fails.
func Until(ctx context.Context, what string, cond func() (bool, error)) error {
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) { return cond() }); err != nil {
		return fmt.Errorf("waiting until %s: %w", what, err)
	}
	return nil
}

// ErrNoImage means that the node lacks an image, and cannot pull it.
var ErrNoImage = errors.New("its image cannot be pulled")

// AwaitRollout waits until a Deployment, a StatefulSet or a DisaggregatedSet has just its
// wanted replicas, updated and ready. It reads the object into workload.
func (c *Cluster) AwaitRollout(ctx context.Context, workload client.Object) error {
	var stuck []string
	err := Until(ctx, workload.GetName()+" is ready", func() (bool, error) {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(workload), workload); err != nil {
			return false, err
		}
		if rolledOut(workload) {
			return true, nil
		}
		var err error
		stuck, err = c.waitingPods(ctx, workload)
		return false, err
	})
	if err != nil && len(stuck) > 0 {
		return fmt.Errorf("%w (%s)", err, strings.Join(stuck, "; "))
	}
	return err
}

func rolledOut(workload client.Object) bool {
	settled := func(observed int64, want int32, counts ...int32) bool {
		for _, n := range counts {
			if n != want {
				return false
			}
		}
		return observed == workload.GetGeneration()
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
		panic(fmt.Sprintf("%T is no workload", workload))
	}
}

// waitingPods says what holds up the pods that are named after a workload.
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
