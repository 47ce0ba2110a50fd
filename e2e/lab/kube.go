package lab

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

// A Tenant is a lab with a namespace of its own, and a user's route there.
type Tenant struct {
	Lab       *Lab
	Namespace string
	Route     Route
}

// NewTenant makes a namespace. The caller closes the lab.
func (p Programs) NewTenant(ctx context.Context, cluster *kube.Cluster, user *rest.Config) (t Tenant, err error) {
	if t.Namespace, err = cluster.NewNamespace(ctx); err != nil {
		return t, err
	}
	if t.Lab, err = Empty(p); err != nil {
		return t, err
	}
	if t.Route, err = t.Lab.Route(user, t.Namespace); err != nil {
		return t, errors.Join(err, t.Lab.Close())
	}
	return t, nil
}

// Finish closes a test's lab. It fails the test if the user lacked a right, and logs what the
// processes did if the test has failed.
func (t Tenant) Finish(tb testing.TB) {
	if forbidden := t.Route.Forbidden(); len(forbidden) > 0 {
		tb.Errorf("the role does not allow %v", forbidden)
	}
	if tb.Failed() {
		tb.Log(t.Lab.Logs())
	}
	if err := t.Lab.Close(); err != nil {
		tb.Error(err)
	}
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
