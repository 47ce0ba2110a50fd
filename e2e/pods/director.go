package pods

import (
	"context"
	"errors"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/e2e/lab"
)

// DirectorLabel is on each namespace that a director makes, with the name of its pod.
// Whoever started that pod deletes them, once their logs are of no more use.
const DirectorLabel = "tenure.example.com/director"

// NewDirector returns a pod that runs tenure-demo where it can reach and signal the other
// pods of its node. The host can do neither under Docker Desktop.
func NewDirector(args ...string) *corev1.Pod {
	pod := New("tenure-races", "director", "tenure-demo", args...)
	spec, c := &pod.Spec, &pod.Spec.Containers[0]
	spec.HostPID, spec.ServiceAccountName, spec.AutomountServiceAccountToken, spec.SecurityContext = true, "director", new(true), nil
	c.SecurityContext = &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))}
	c.Env = append(c.Env, field("POD_NAME", "metadata.name"), field("NODE_NAME", "spec.nodeName"))
	c.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("50m")
	Mount(pod, "/tmp", scratch)
	return pod
}

var scratch = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}

// A Director is this process, in a pod from [NewDirector].
type Director struct {
	Server *rest.Config
	IP     string

	kube       kubernetes.Interface
	name, node string
}

// Self fails outside such a pod.
func Self() (*Director, error) {
	d := &Director{IP: os.Getenv("POD_IP"), name: os.Getenv("POD_NAME"), node: os.Getenv("NODE_NAME")}
	var err error
	if d.Server, err = rest.InClusterConfig(); err != nil || d.node == "" {
		return nil, errors.New(`this runs only in the pod that "tenure-demo race" starts on kind`)
	}
	d.Server.QPS = -1
	d.kube, err = kubernetes.NewForConfig(d.Server)
	return d, err
}

// NewSite makes a namespace. Its pods are followed until ctx ends.
func (d *Director) NewSite(ctx context.Context) (*Site, error) {
	namespace, err := d.kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "race-", Labels: map[string]string{DirectorLabel: d.name, "pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return &Site{Namespace: namespace.Name, director: d, ctx: ctx}, lab.Until(ctx, "the namespace admits pods", func() bool {
		_, err := d.kube.CoreV1().ServiceAccounts(namespace.Name).Get(ctx, "default", metav1.GetOptions{})
		return err == nil
	})
}
