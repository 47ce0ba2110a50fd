package tutorials_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard()) // Without a logger, controller-runtime prints a stack trace.
	m.Run()
}

// startAPIServer runs an API server until the end of the test, with a namespace and with the
// CRDs in the given files of the checkout. The page's programs get its kubeconfig.
func (p *page) startAPIServer(namespace string, crds ...string) client.Client {
	p.Helper()
	env := &envtest.Environment{
		BinaryAssetsDirectory:    cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(checkout, "bin", "tools")),
		UseExistingCluster:       new(false),
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	for _, file := range crds {
		p.says("kubectl apply --server-side -f " + file)
		env.CRDDirectoryPaths = append(env.CRDDirectoryPaths, filepath.Join(checkout, file))
	}
	config, err := env.Start()
	p.Cleanup(func() { p.must(env.Stop()) })
	if err != nil {
		p.Fatalf(`start an API server ("make kube" builds one): %v`, err)
	}
	kubeconfig := filepath.Join(p.TempDir(), "kubeconfig")
	p.must(os.WriteFile(kubeconfig, env.KubeConfig, 0o600))
	p.env = []string{"KUBECONFIG=" + kubeconfig}

	c, err := client.New(config, client.Options{})
	p.must(err)
	p.says("kubectl create namespace " + namespace)
	p.must(c.Create(p.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	return c
}
