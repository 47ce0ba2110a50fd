package member

import (
	"fmt"
	"slices"
	"strings"
)

// These are the few fields of a Pod that a static etcd needs. Kubernetes's own
// types would double the size of the program.
type (
	pod struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
		Spec struct {
			HostNetwork       bool        `json:"hostNetwork"`
			PriorityClassName string      `json:"priorityClassName"`
			Containers        []container `json:"containers"`
			Volumes           []volume    `json:"volumes"`
		} `json:"spec"`
	}
	container struct {
		Name         string   `json:"name"`
		Image        string   `json:"image"`
		Command      []string `json:"command"`
		VolumeMounts []mount  `json:"volumeMounts"`
	}
	mount struct {
		Name      string `json:"name"`
		MountPath string `json:"mountPath"`
		ReadOnly  bool   `json:"readOnly,omitempty"`
	}
	volume struct {
		Name     string   `json:"name"`
		HostPath hostPath `json:"hostPath"`
	}
	hostPath struct {
		Path string `json:"path"`
		Type string `json:"type"`
	}
)

// pod mounts the data and each certificate at the path that it has on the host.
func (w *Written) pod(initialCluster string) pod {
	p := pod{APIVersion: "v1", Kind: "Pod"}
	// The kubelet appends the node's name.
	p.Metadata.Name, p.Metadata.Namespace = "etcd", "kube-system"
	p.Spec.HostNetwork, p.Spec.PriorityClassName = true, "system-node-critical"

	c := container{Name: "etcd", Image: w.Image, Command: []string{"etcd"}}
	for _, arg := range w.Settings.args(initialCluster) {
		// The kubelet would expand $(NAME), and halve $$.
		c.Command = append(c.Command, strings.ReplaceAll(arg, "$", "$$"))
	}
	add := func(name, path, kind string) {
		if !slices.ContainsFunc(c.VolumeMounts, func(m mount) bool { return m.MountPath == path }) {
			c.VolumeMounts = append(c.VolumeMounts, mount{name, path, kind == "File"})
			p.Spec.Volumes = append(p.Spec.Volumes, volume{name, hostPath{path, kind}})
		}
	}
	add("data", w.Settings.DataDir, "DirectoryOrCreate")
	for _, path := range w.Settings.files() {
		add(fmt.Sprintf("tls-%d", len(c.VolumeMounts)), *path, "File")
	}
	p.Spec.Containers = []container{c}
	return p
}
