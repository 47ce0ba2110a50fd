package kind

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
)

const (
	nameLabel = "tenure.example.com/process"
	firstPort = 2379
)

// Env is the [harness.Env] that runs programs as pods, in one namespace for each testbed. It works
// only inside a runner pod (see [Cluster.StartRunner]), and puts the pods on that pod's node.
type Env struct {
	server           *rest.Config
	kube             kubernetes.Interface
	ip, runner, node string
}

// NewEnv fails outside a runner pod.
func NewEnv() (*Env, error) {
	e := &Env{ip: os.Getenv("POD_IP"), runner: os.Getenv("POD_NAME"), node: os.Getenv("NODE_NAME")}
	var err error
	if e.server, err = rest.InClusterConfig(); err != nil || e.node == "" {
		return nil, errors.New(`this runs only in the pod that "tenure-demo race" starts on kind`)
	}
	e.server.QPS = -1
	e.kube, err = kubernetes.NewForConfig(e.server)
	return e, err
}

// Prepare creates the testbed's namespace. It outlasts the testbed, so that the host can save the
// pods' logs after a failure. The host deletes it together with the runner pod.
func (e *Env) Prepare(b *harness.Testbed) {
	namespace, err := e.kube.CoreV1().Namespaces().Create(b.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "race-", Labels: map[string]string{runnerLabel: e.runner, "pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	b.Must(err)
	b.Namespace = namespace.Name
	b.Until("the namespace admits pods", func() bool {
		_, err := e.kube.CoreV1().ServiceAccounts(b.Namespace).Get(b.Ctx, "default", metav1.GetOptions{})
		return err == nil
	})
}

// IPs implements [harness.Env].
func (e *Env) IPs() (harness, program string) { return e.ip, "$(POD_IP)" }

// RunsPods implements [harness.Env].
func (*Env) RunsPods() bool { return true }

// StartKubernetes implements [harness.Env] with the cluster's own API server.
func (e *Env) StartKubernetes(b *harness.Testbed) {
	server, err := apiserver.Attach(b.Ctx, e.server, b.Namespace)
	b.Must(err)
	b.Kube = server
}

// StartEtcd implements [harness.Env] with pods of "tenure node".
func (*Env) StartEtcd(b *harness.Testbed, members int) harness.EtcdFaults {
	return etcdPods{b.StartNodes(members), b}
}

type etcdPods struct {
	harness.Nodes
	bed *harness.Testbed
}

func (e etcdPods) MoveLeader(ctx context.Context) error { return e.Nodes.MoveLeader(ctx, 1) }

func (e etcdPods) Isolate(member int) (heal func()) {
	peerURL, err := url.Parse(e.Nodes[member].PeerURL)
	e.bed.Must(err)
	unblock, err := BlockPort(e.Nodes[member].PID(), peerURL.Port())
	e.bed.Must(err)
	return func() { e.bed.Must(unblock()) }
}

// Reserve implements [harness.Env] with a Service, which selects whichever pod has the name.
func (e *Env) Reserve(b *harness.Testbed, name string, n int) (addresses []string) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{nameLabel: name}, PublishNotReadyAddresses: true},
	}
	for i := range int32(n) {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: fmt.Sprint("port-", i), Port: firstPort + i})
	}
	service, err := e.kube.CoreV1().Services(b.Namespace).Create(b.Ctx, service, metav1.CreateOptions{})
	b.Must(err)
	for i := range n {
		addresses = append(addresses, net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(firstPort+i)))
	}
	return addresses
}

// Launch implements [harness.Env]. A pod has one log, which counts as its standard error.
func (e *Env) Launch(b *harness.Testbed, c harness.Command) (*os.Process, func() int) {
	spec := NewPod(b.Namespace, c.Name, c.Program, c.Args...)
	spec.Labels, spec.Spec.NodeName = map[string]string{nameLabel: c.Name}, e.node
	Mount(spec, os.TempDir(), scratch)
	for _, setting := range c.TraceEnv {
		name, value, _ := strings.Cut(setting, "=")
		spec.Spec.Containers[0].Env = append(spec.Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
	}
	for _, arg := range c.Args {
		if path, ok := strings.CutPrefix(arg, "--kubeconfig="); ok {
			b.Must(copyFile(spec, path))
		}
	}
	pod, err := StartPod(b.Ctx, e.kube, spec)
	b.Must(err)
	process, err := findProcess(pod.container.ContainerID)
	b.Must(err)
	return process, func() int {
		status, err := pod.Follow(b.Ctx, c.Stderr)
		if err != nil {
			fmt.Fprintf(c.Stderr, "\nstopped following the pod's log: %v\n", err)
		}
		return status
	}
}

// copyFile gives a pod a copy of a local file at the same path, through a downward API annotation.
func copyFile(pod *corev1.Pod, path string) error {
	content, err := os.ReadFile(path) //nolint:gosec // The testbed wrote it.
	pod.Annotations = map[string]string{"file": string(content)}
	Mount(pod, filepath.Dir(path), corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
		{Path: filepath.Base(path), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['file']"}},
	}}})
	return err
}

// Server returns the pod's own access to the API server.
func (e *Env) Server() *rest.Config { return e.server }

// DeleteNamespaces deletes those of all the testbeds that this pod has had.
func (e *Env) DeleteNamespaces(ctx context.Context) error {
	return deleteNamespacesOf(ctx, e.kube, e.runner)
}

// ProcessOf returns the process of a running pod of the platform.
func (e *Env) ProcessOf(ctx context.Context, name string) (*os.Process, error) {
	pod, err := e.kube.CoreV1().Pods(Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil {
		return nil, fmt.Errorf("the pod %s is not running", name)
	}
	return findProcess(pod.Status.ContainerStatuses[0].ContainerID)
}
