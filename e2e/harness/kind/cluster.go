// Package kind runs Tenure on a kind cluster. On the host, a [Cluster] creates the cluster and
// deploys the platform. It has a kubeconfig of its own, and never reads or writes the user's.
// Inside the cluster, an [Env] runs a testbed's programs as pods.
package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/tenure/tenure/e2e/harness/apiserver"
)

// Namespace is where the platform runs.
const Namespace = "tenure"

// A Cluster is a kind cluster, which need not exist yet. Its clients are set by Create or Connect.
type Cluster struct {
	Name string
	// Checkout has the manifests, and bin/ with the images.
	Checkout string

	Client client.WithWatch
	Kube   kubernetes.Interface

	images map[string]string // the id of each loaded image, by name
}

// Path returns the path of one of the cluster's files on the host, such as "kubeconfig" or "env".
func (c *Cluster) Path(name string) string {
	return filepath.Join(c.Checkout, "bin", "kind", c.Name, name)
}

// Deployed reports whether this checkout has set the cluster up, and not deleted it.
func (c *Cluster) Deployed() bool {
	_, err := os.Stat(c.Path("env"))
	return err == nil
}

func provider() *cluster.Provider { return cluster.NewProvider(cluster.ProviderWithDocker()) }

func needDocker(ctx context.Context) error {
	if exec.CommandContext(ctx, "docker", "info").Run() != nil {
		return errors.New("kind needs Docker, which is not installed or not running")
	}
	return nil
}

// explain adds the output of the command that failed, which kind's error leaves out.
func explain(err error) error {
	if run := kindexec.RunErrorForError(err); run != nil {
		return fmt.Errorf("%w\n%s", err, run.Output)
	}
	return err
}

// Create makes the cluster unless it exists, from $KIND_NODE_IMAGE or kind's own image.
// kind cannot be interrupted, so that can take a minute after ctx has ended.
func (c *Cluster) Create(ctx context.Context) (reused bool, err error) {
	if err := errors.Join(needDocker(ctx), os.MkdirAll(c.Path(""), 0o700)); err != nil {
		return false, err
	}
	existing, err := provider().List()
	if reused = slices.Contains(existing, c.Name); reused {
		if err := provider().ExportKubeConfig(c.Name, c.Path("kubeconfig"), false); err != nil {
			return true, fmt.Errorf(`the cluster %s has stopped; run "make delete-kind" before creating a new one: %w`, c.Name, explain(err))
		}
	} else if err == nil {
		err = provider().Create(c.Name, cluster.CreateWithConfigFile(filepath.Join(c.Checkout, "deploy", "kind", "cluster.yaml")),
			cluster.CreateWithNodeImage(os.Getenv("KIND_NODE_IMAGE")), cluster.CreateWithKubeconfigPath(c.Path("kubeconfig")))
	}
	if err != nil {
		return reused, explain(err)
	}
	return reused, c.Connect()
}

// Connect sets the clients. It fails if the cluster does not answer.
func (c *Cluster) Connect() error {
	server, err := clientcmd.BuildConfigFromFlags("", c.Path("kubeconfig"))
	if err != nil {
		return err
	}
	server.QPS, server.WarningHandler = -1, rest.NoWarnings{}
	if c.Kube, err = kubernetes.NewForConfig(server); err != nil {
		return err
	}
	if _, err := c.Kube.Discovery().ServerVersion(); err != nil {
		return fmt.Errorf("the kind cluster %s does not answer: %w", c.Name, err)
	}
	c.Client, err = apiserver.NewClient(server)
	return err
}

// Delete removes the cluster, if there is one, and its files on the host.
func (c *Cluster) Delete(ctx context.Context) error {
	if err := needDocker(ctx); err != nil {
		return err
	}
	if err := provider().Delete(c.Name, c.Path("kubeconfig")); err != nil {
		return explain(err)
	}
	return os.RemoveAll(c.Path(""))
}
