package kind

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/libs/api/tso"
)

// consolePort is the node port of deploy/demo-console.
const consolePort = "30031/tcp"

// Access is how the host reaches the platform.
type Access struct {
	// Env has the NAME=value settings for tenure, etcdctl and kubectl.
	Env []string
	// Jaeger is the URL of Jaeger's UI. It answers only if Jaeger is deployed.
	Jaeger string
	// Console is the URL of the demo's console. It answers only if that is deployed.
	Console string

	routes map[string]string // from the address that a pod advertises to the host's address for it
}

// TSO returns the settings of a client on the host, which reaches pods by the addresses that they advertise.
func (a Access) TSO() tso.Config {
	dialer := grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", cmp.Or(a.routes[address], address))
	})
	cfg := tso.Config{DialOptions: []grpc.DialOption{dialer}}
	for advertised, onHost := range a.routes {
		if strings.HasPrefix(advertised, "tso-") {
			cfg.Endpoints = append(cfg.Endpoints, onHost)
		}
	}
	return cfg
}

// Access looks up which ports of the host lead to which pods.
func (c *Cluster) Access(ctx context.Context) (a Access, err error) {
	table, err := exec.CommandContext(ctx, "docker", "port", c.Name+"-control-plane").CombinedOutput() //nolint:gosec // The name is ours.
	if err != nil {
		return a, fmt.Errorf("docker port: %w: %s", err, table)
	}
	mapped := map[string]string{} // the host's address for each port of the node, such as "30000/tcp"
	for line := range strings.Lines(string(table)) {
		port, address, _ := strings.Cut(strings.TrimSpace(line), " -> ")
		mapped[port] = address
	}

	if address := mapped[consolePort]; address != "" {
		a.Console = "http://" + address + "/"
	}

	services, err := c.Kube.CoreV1().Services(Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return a, err
	}
	var connectTo, etcd []string
	a.routes = map[string]string{}
	for _, service := range services.Items {
		if service.Spec.Type != corev1.ServiceTypeNodePort {
			continue
		}
		port, pod := service.Spec.Ports[0], service.Spec.Selector[appsv1.StatefulSetPodNameLabel]
		address := mapped[fmt.Sprint(port.NodePort, "/tcp")]
		if set, ordinal, ok := strings.Cut(pod, "-"); ok {
			advertised := fmt.Sprintf("%s.%s.%s.svc:%d", pod, set, Namespace, port.Port)
			a.routes[advertised], connectTo = address, append(connectTo, advertised+"="+address)
			if set == "etcd" && ordinal < "3" { // The others exist only after etcd has been scaled up.
				etcd = append(etcd, address)
			}
		} else if _, port, err := net.SplitHostPort(address); err == nil && service.Name == "host-jaeger" {
			a.Jaeger = "http://localhost:" + port
		}
	}
	a.Env = []string{
		"KUBECONFIG=" + c.Path("kubeconfig"), "ETCDCTL_ENDPOINTS=" + strings.Join(etcd, ","), "TENURE_CONNECT_TO=" + strings.Join(connectTo, ","),
	}
	return a, nil
}

// WriteEnv writes the file "env", for a shell to source.
func (c *Cluster) WriteEnv(a Access) error {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	script := "export PATH=" + quote(filepath.Join(c.Checkout, "bin")) + ":\"$PATH\"\n"
	for _, setting := range a.Env {
		name, value, _ := strings.Cut(setting, "=")
		script += "export " + name + "=" + quote(value) + "\n"
	}
	return os.WriteFile(c.Path("env"), []byte(script), 0o600)
}
