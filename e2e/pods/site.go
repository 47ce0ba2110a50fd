package pods

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/e2e/lab"
)

const (
	nameLabel = "tenure.example.com/actor"
	firstPort = 2379
)

// A Site runs a lab's programs as pods in one namespace, on the director's node.
type Site struct {
	Namespace string

	director *Director
	ctx      context.Context
}

// IPs implements [lab.Site].
func (s *Site) IPs() (ours, theirs string) { return s.director.IP, "$(POD_IP)" }

// Close implements [lab.Site]. It leaves the namespace: see [DirectorLabel].
func (s *Site) Close() {}

// Reserve implements [lab.Site] with a Service, which outlasts the pods of its name.
func (s *Site) Reserve(ctx context.Context, name string, n int) (addresses []string, err error) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{nameLabel: name}, PublishNotReadyAddresses: true},
	}
	for i := range int32(n) {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: fmt.Sprint("port-", i), Port: firstPort + i})
	}
	if service, err = s.director.kube.CoreV1().Services(s.Namespace).Create(ctx, service, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	for i := range n {
		addresses = append(addresses, net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(firstPort+i)))
	}
	return addresses, nil
}

// Start implements [lab.Site]. A pod has one log, which counts as its standard error.
func (s *Site) Start(c lab.Command) (lab.Handle, error) {
	spec := New(s.Namespace, c.Name, c.Program, c.Args...)
	spec.Labels, spec.Spec.NodeName = map[string]string{nameLabel: c.Name}, s.director.node
	Mount(spec, os.TempDir(), scratch)
	for _, setting := range c.Env {
		name, value, _ := strings.Cut(setting, "=")
		spec.Spec.Containers[0].Env = append(spec.Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
	}
	for _, arg := range c.Args {
		if path, ok := strings.CutPrefix(arg, "--kubeconfig="); ok {
			if err := bring(spec, path); err != nil {
				return nil, err
			}
		}
	}
	pod, err := Start(s.ctx, s.director.kube, spec)
	if err != nil {
		return nil, err
	}
	process, err := findProcess(pod.container.ContainerID)
	return &handle{s.ctx, pod, process, c}, err
}

// bring gives a pod its own copy of one of our files, by way of an annotation.
func bring(pod *corev1.Pod, path string) error {
	content, err := os.ReadFile(path) //nolint:gosec // The lab wrote it.
	pod.Annotations = map[string]string{"file": string(content)}
	Mount(pod, filepath.Dir(path), corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
		{Path: filepath.Base(path), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['file']"}},
	}}})
	return err
}

type handle struct {
	ctx     context.Context
	pod     *Pod
	process *os.Process // nil if it had ended before it was found
	command lab.Command
}

func (h *handle) PID() int {
	if h.process == nil {
		return 0
	}
	return h.process.Pid
}

func (h *handle) Signal(s syscall.Signal) error {
	if h.process == nil {
		return os.ErrProcessDone
	}
	return h.process.Signal(s)
}

func (h *handle) Wait() int {
	status, err := h.pod.Follow(h.ctx, h.command.Stderr)
	if err != nil {
		fmt.Fprintf(h.command.Stderr, "\nthe pod is no longer followed: %v\n", err)
	}
	return status
}
