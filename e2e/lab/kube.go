package lab

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/e2e/kube"
)

// StartKube starts an API server, with what it needs from the checkout that has the
// programs in its bin.
func (p Programs) StartKube(ctx context.Context, mode kube.Mode) (*kube.Cluster, error) {
	return kube.Start(ctx, filepath.Dir(string(p)), mode)
}

// A Route is a user's way to one namespace.
type Route struct {
	*kube.Proxy
	// Flags make a controller take it.
	Flags []string
}

// Route returns a route that is closed with the lab.
func (l *Lab) Route(user *rest.Config, namespace string) (Route, error) {
	ours, _ := l.site.IPs()
	proxy, err := kube.NewProxy(ours, user)
	if err != nil {
		return Route{}, err
	}
	l.Defer(proxy.Close)
	dir, err := os.MkdirTemp(l.dir, "route-")
	if err != nil {
		return Route{}, err
	}
	path := filepath.Join(dir, "kubeconfig")
	return Route{proxy, []string{"--kubeconfig=" + path, "--namespace=" + namespace}}, proxy.WriteKubeconfig(path, namespace)
}

// Working reports whether the sample workload's last word is that it works.
func Working(p *Process) bool {
	for _, line := range slices.Backward(p.Lines()) {
		if strings.Contains(line, "msg=working") || strings.Contains(line, "work stopped") {
			return strings.Contains(line, "msg=working")
		}
	}
	return false
}
