package kind

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
)

// RacesNamespace allows privileged pods.
const RacesNamespace = "tenure-races"

// runnerLabel is on each namespace that a runner pod creates. Its value is the name of that pod.
const runnerLabel = "tenure.example.com/runner"

var scratch = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}

// StartRunner starts a runner pod: a privileged tenure-demo that can reach and signal the other pods
// of its node. Under Docker Desktop, the host can do neither. When the scope closes, it deletes the
// pod and the namespaces that the pod has created.
func (c *Cluster) StartRunner(s *harness.Scope, args ...string) *Pod {
	pod := NewPod(RacesNamespace, "runner", "tenure-demo", args...)
	spec, container := &pod.Spec, &pod.Spec.Containers[0]
	spec.HostPID, spec.SecurityContext = true, nil
	spec.ServiceAccountName, spec.AutomountServiceAccountToken = "runner", new(true) // See deploy/races.
	container.SecurityContext = &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))}
	container.Env = append(container.Env, envFromField("POD_NAME", "metadata.name"), envFromField("NODE_NAME", "spec.nodeName"),
		corev1.EnvVar{Name: traces.EndpointVariable, Value: "http://otlp." + Namespace + ".svc:4318/v1/traces"})
	container.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("50m")
	Mount(pod, "/tmp", scratch)
	runner, err := StartPod(s.Ctx, c.Kube, pod)
	if runner != nil {
		s.Defer(func() { c.deleteRunner(s, runner) })
	}
	s.Must(err)
	return runner
}

func (c *Cluster) deleteRunner(s *harness.Scope, runner *Pod) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Ctx), 30*time.Second)
	defer cancel()
	s.Must(errors.Join(runner.Delete(ctx), deleteNamespacesOf(ctx, c.Kube, runner.Name)))
}

func deleteNamespacesOf(ctx context.Context, kube kubernetes.Interface, runner string) error {
	namespaces := kube.CoreV1().Namespaces()
	created, err := namespaces.List(ctx, metav1.ListOptions{LabelSelector: runnerLabel + "=" + runner})
	if err != nil {
		return fmt.Errorf("list the runner's namespaces: %w", err)
	}
	for _, namespace := range created.Items {
		err = errors.Join(err, namespaces.Delete(ctx, namespace.Name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID))))
	}
	return err
}
