package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
)

// KindCluster returns the demo's cluster, for the checkout whose bin folder holds the programs.
func KindCluster(programs harness.Local) *kind.Cluster {
	return &kind.Cluster{Name: "tenure", Checkout: filepath.Dir(string(programs))}
}

// Deploy creates or reuses a cluster, and waits until the platform runs on it. It writes the env
// file that gives a shell access to the cluster, and returns the same settings.
func Deploy(s *harness.Scope, c *kind.Cluster) kind.Access {
	heading("Deploying the platform to the kind cluster " + c.Name)
	objects, err := c.Render("overlays/kind")
	s.Require(err == nil, `%w; run "make demo-kind" in a checkout`, err)
	step("cluster", func() string {
		reused, err := c.Create(s.Ctx)
		s.Must(err)
		return map[bool]string{true: "reused", false: "created"}[reused]
	})
	step("images", func() string {
		n, err := c.LoadImages()
		s.Must(err)
		return fmt.Sprint(n, " loaded")
	})
	// A set's children need LeaderWorkerSet's webhook, so sets go last.
	isSet := func(o *unstructured.Unstructured) bool { return o.GetKind() == "DisaggregatedSet" }
	applyAndAwait(s, c, slices.DeleteFunc(slices.Clone(objects), isSet))
	applyAndAwait(s, c, slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return !isSet(o) }))

	access, err := c.Access(s.Ctx)
	s.Must(err)
	s.Must(c.WriteEnv(access))
	return access
}

// applyAndAwait applies objects, and waits until the workloads among them are ready.
func applyAndAwait(s *harness.Scope, c *kind.Cluster, objects []*unstructured.Unstructured) {
	s.Must(c.Apply(s.Ctx, objects))
	for _, o := range objects {
		if !slices.Contains([]string{"Deployment", "StatefulSet", "DisaggregatedSet"}, o.GetKind()) {
			continue
		}
		step(o.GetName(), func() string {
			typed, err := c.Client.Scheme().New(o.GroupVersionKind())
			s.Must(err)
			workload := typed.(client.Object)
			workload.SetNamespace(o.GetNamespace())
			workload.SetName(o.GetName())
			s.Must(c.AwaitRollout(s.Ctx, workload))
			return "ready"
		})
	}
}

// KindUp deploys the platform and Jaeger, and prints what to try next.
func KindUp(s *harness.Scope, programs harness.Local) {
	c := KindCluster(programs)
	access := Deploy(s, c)
	step("jaeger", func() string { return deployJaeger(s, c, &access) })
	step("console", func() string { DeployConsole(s, c, access); return "ready" })
	env := c.Path("env")
	if here, err := os.Getwd(); err == nil && here == c.Checkout {
		env, _ = filepath.Rel(here, env)
	}
	fmt.Printf(`
Open the console, and break the platform from there:

  %s

Or try, in any shell (docs/start/walkthrough.md has more):

  . %q
  tenure status
  tenure transfer tso
  tenure leases -n tenure
  tenure-demo race paused-primary

"make delete-kind" removes it all.
`, access.Console, env)
}

// deployJaeger returns a summary. The demo works without Jaeger, so it need not become ready. If it
// is left out, its URL is cleared.
func deployJaeger(s *harness.Scope, c *kind.Cluster, access *kind.Access) string {
	url := access.Jaeger
	objects, err := c.Render("jaeger")
	s.Must(err)
	s.Must(c.Apply(s.Ctx, objects))
	jaeger := jaegerDeployment()
	pull, cancel := context.WithTimeout(s.Ctx, 2*time.Minute)
	defer cancel()
	switch err := c.AwaitRollout(pull, jaeger); {
	case errors.Is(err, kind.ErrNoImage):
		s.Must(c.Client.Delete(s.Ctx, jaeger))
		access.Jaeger = ""
		return "left out, as its image cannot be pulled; races still check their traces"
	case err != nil:
		s.Must(s.Ctx.Err())
		return fmt.Sprintf("not up yet, and will be at %s: %v", url, err)
	default:
		return url
	}
}

// DeployConsole starts the pod that serves the console and its controls, and waits for it.
func DeployConsole(s *harness.Scope, c *kind.Cluster, access kind.Access) {
	s.Require(access.Console != "", `the cluster has no port for the console; run "make delete-kind", and then this again`)
	objects, err := c.Render("demo-console")
	s.Must(err)
	s.Must(c.Apply(s.Ctx, append([]*unstructured.Unstructured{{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": kind.RacesNamespace, "name": "console"},
		"data": map[string]any{"JAEGER_URL": access.Jaeger},
	}}}, objects...)))
	s.Must(c.AwaitRollout(s.Ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: kind.RacesNamespace, Name: "console"}}))
	// The node's port leads to a pod only a moment after that is ready.
	req, err := http.NewRequestWithContext(s.Ctx, http.MethodHead, access.Console, nil)
	s.Must(err)
	defer s.Limit(time.Minute)()
	s.Must(harness.Poll(s.Ctx, 200*time.Millisecond, "the console answers at "+access.Console, func() bool {
		resp, err := (&http.Client{Timeout: 2 * time.Second}).Do(req)
		return err == nil && resp.Body.Close() == nil
	}))
}

func jaegerDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: kind.Namespace, Name: "jaeger"}}
}
