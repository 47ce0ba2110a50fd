package member

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pod returns a static pod for etcd. It mounts the data directory and each certificate at the same
// path as on the host.
func (e *External) pod(initialCluster string) *corev1.Pod {
	p := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		// The kubelet appends the node's name.
		ObjectMeta: metav1.ObjectMeta{Name: "etcd", Namespace: "kube-system"},
		Spec:       corev1.PodSpec{HostNetwork: true, PriorityClassName: "system-node-critical"},
	}
	c := corev1.Container{Name: "etcd", Image: e.Image, Command: []string{"etcd"}}
	for _, arg := range e.Settings.args(initialCluster) {
		// Escape $: the kubelet expands $(NAME), and turns $$ into $.
		c.Command = append(c.Command, strings.ReplaceAll(arg, "$", "$$"))
	}
	add := func(name, path string, kind corev1.HostPathType) {
		if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == path }) {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: kind == corev1.HostPathFile})
			source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}}
			p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
	}
	add("data", e.Settings.DataDir, corev1.HostPathDirectoryOrCreate)
	for _, path := range e.Settings.files() {
		add(fmt.Sprintf("tls-%d", len(c.VolumeMounts)), *path, corev1.HostPathFile)
	}
	p.Spec.Containers = []corev1.Container{c}
	return p
}
