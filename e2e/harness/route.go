package harness

import (
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/e2e/harness/apiserver"
)

// A Route is a proxy through which programs reach the testbed's namespace as one user.
type Route struct {
	*apiserver.Proxy
	// Flags are the --kubeconfig and --namespace that make a program use the route.
	Flags []string
}

// Route returns a new route for one of the users of b.Kube.
func (b *Testbed) Route(user *rest.Config) Route {
	ip, _ := b.Env.IPs()
	proxy, err := apiserver.NewProxy(ip, user)
	b.Must(err)
	b.Defer(proxy.Close)
	dir, err := os.MkdirTemp(b.dir, "route-")
	b.Must(err)
	path := filepath.Join(dir, "kubeconfig")
	b.Must(proxy.WriteKubeconfig(path, b.Namespace))
	return Route{proxy, []string{"--kubeconfig=" + path, "--namespace=" + b.Namespace}}
}

// UseAPIServer gives the testbed a new namespace in a server that others share, and returns a route
// to it. When the testbed closes, it fails if the server has forbidden a request on that route.
func (b *Testbed) UseAPIServer(server *apiserver.Server, user *rest.Config) Route {
	b.createNamespace(server)
	route := b.Route(user)
	b.Defer(func() { b.Require(len(route.Forbidden()) == 0, "the role does not allow %v", route.Forbidden()) })
	return route
}

func (b *Testbed) createNamespace(server *apiserver.Server) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	b.Must(server.Client.Create(b.Ctx, namespace))
	b.Kube, b.Namespace = server, namespace.Name
}
