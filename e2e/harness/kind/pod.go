package kind

import (
	"context"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Image returns the name that "make images" gives a program's image.
func Image(program string) string { return "tenure.example.com/" + program + ":dev" }

// PodSpec returns a spec that runs a program from its image, within the restricted Pod Security level.
func PodSpec(program string, args ...string) corev1.PodSpec {
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		Containers: []corev1.Container{{
			Name: program, Image: Image(program), ImagePullPolicy: corev1.PullNever, Args: args,
			Env:       []corev1.EnvVar{envFromField("POD_IP", "status.podIP")},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
}

func envFromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

// NewPod returns a pod that runs a program once. Its name starts with the given one.
func NewPod(namespace, name, program string, args ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: name + "-"}, Spec: PodSpec(program, args...)}
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	return pod
}

// Mount mounts a new volume at a path in the pod's container.
func Mount(pod *corev1.Pod, path string, source corev1.VolumeSource) {
	name := fmt.Sprint("volume-", len(pod.Spec.Volumes))
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	c := &pod.Spec.Containers[0]
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}

// A Pod is a pod whose container has started. It may have ended since.
type Pod struct {
	Name string

	api       corev1client.PodInterface
	seen      *corev1.Pod
	container corev1.ContainerStatus
}

// StartPod creates a pod, and waits until its container has started. If the wait fails, it
// returns the pod with the error, so that the caller can delete it.
func StartPod(ctx context.Context, kube kubernetes.Interface, pod *corev1.Pod) (*Pod, error) {
	api := kube.CoreV1().Pods(pod.Namespace)
	created, err := api.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	p := &Pod{Name: created.Name, api: api, seen: created}
	return p, p.await(ctx, "starts", func(state corev1.ContainerState) bool { return state.Running != nil || state.Terminated != nil })
}

func (p *Pod) await(ctx context.Context, what string, cond func(corev1.ContainerState) bool) error {
	if cond(p.container.State) {
		return nil
	}
	_, err := watchtools.Until(ctx, p.seen.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.FieldSelector = fields.OneTermEqualSelector("metadata.name", p.Name).String()
			return p.api.Watch(ctx, o)
		},
	}, func(e watch.Event) (bool, error) {
		pod, ok := e.Object.(*corev1.Pod)
		if !ok {
			return false, fmt.Errorf("the watch failed: %v", e.Object)
		}
		if p.seen = pod; len(pod.Status.ContainerStatuses) > 0 {
			p.container = pod.Status.ContainerStatuses[0]
		}
		switch waiting := p.container.State.Waiting; {
		case cond(p.container.State):
			return true, nil
		case waiting != nil && strings.Contains(waiting.Reason, "Err"):
			return false, fmt.Errorf("%s: %s", waiting.Reason, waiting.Message)
		case e.Type == watch.Deleted || pod.Status.Phase == corev1.PodFailed:
			return false, fmt.Errorf("it was deleted or refused: %s", pod.Status.Message)
		default:
			return false, nil
		}
	})
	if err != nil {
		return fmt.Errorf("waiting until pod %s %s: %w", p.Name, what, err)
	}
	return nil
}

// Follow copies the log from its start until the container ends, and returns the exit status.
func (p *Pod) Follow(ctx context.Context, out io.Writer) (int, error) {
	log, err := p.api.GetLogs(p.Name, &corev1.PodLogOptions{Follow: true}).Stream(ctx)
	if err != nil {
		return -1, err
	}
	defer log.Close()
	if _, err := io.Copy(out, log); err != nil {
		return -1, err
	}
	if err := p.await(ctx, "ends", func(state corev1.ContainerState) bool { return state.Terminated != nil }); err != nil {
		return -1, err
	}
	return int(p.container.State.Terminated.ExitCode), nil
}

// Delete asks the pod to stop, and does not wait.
func (p *Pod) Delete(ctx context.Context) error {
	return p.api.Delete(ctx, p.Name, metav1.DeleteOptions{})
}
