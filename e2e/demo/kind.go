package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/lab"
)

// KindCluster returns the demo's cluster, for the checkout that has programs in its bin.
func KindCluster(programs lab.Programs) *kind.Cluster {
	return &kind.Cluster{Name: "tenure", Checkout: filepath.Dir(string(programs))}
}

// Deploy creates or reuses a cluster, and waits until the platform runs on it.
func Deploy(ctx context.Context, c *kind.Cluster) error {
	p := newProgress()
	p.heading("Deploying the platform to the kind cluster " + c.Name)
	objects, err := c.Render("overlays/kind")
	if err != nil {
		return fmt.Errorf(`%w; run "make demo-kind" in a checkout`, err)
	}
	if err := p.step("cluster", func() (string, error) {
		reused, err := c.Create(ctx)
		return map[bool]string{true: "reused", false: "created"}[reused], err
	}); err != nil {
		return err
	}
	if err := p.step("images", func() (string, error) {
		n, err := c.LoadImages()
		return fmt.Sprint(n, " loaded"), err
	}); err != nil {
		return err
	}
	// A set's children need LeaderWorkerSet's webhook, so sets go last.
	isSet := func(o *unstructured.Unstructured) bool { return o.GetKind() == "DisaggregatedSet" }
	sets := slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return !isSet(o) })
	for _, stage := range [][]*unstructured.Unstructured{slices.DeleteFunc(objects, isSet), sets} {
		if err := c.Apply(ctx, stage); err != nil {
			return err
		}
		if err := awaitWorkloads(ctx, p, c, stage); err != nil {
			return err
		}
	}
	return nil
}

func awaitWorkloads(ctx context.Context, p progress, c *kind.Cluster, objects []*unstructured.Unstructured) error {
	for _, o := range objects {
		if !slices.Contains([]string{"Deployment", "StatefulSet", "DisaggregatedSet"}, o.GetKind()) {
			continue
		}
		if err := p.step(o.GetName(), func() (string, error) {
			typed, err := c.Client.Scheme().New(o.GroupVersionKind())
			if err != nil {
				return "", err
			}
			workload := typed.(client.Object)
			workload.SetNamespace(o.GetNamespace())
			workload.SetName(o.GetName())
			return "ready", c.AwaitRollout(ctx, workload)
		}); err != nil {
			return err
		}
	}
	return nil
}

// KindUp deploys the platform and Jaeger, and says what to try next.
func KindUp(ctx context.Context, c *kind.Cluster) error {
	if err := Deploy(ctx, c); err != nil {
		return err
	}
	access, err := c.Access(ctx)
	if err == nil {
		err = c.WriteEnv(access)
	}
	if err != nil {
		return err
	}
	if err := newProgress().step("jaeger", func() (string, error) { return deployJaeger(ctx, c, access.Jaeger) }); err != nil {
		return err
	}
	env := c.Path("env")
	if here, err := os.Getwd(); err == nil && here == c.Checkout {
		env, _ = filepath.Rel(here, env)
	}
	fmt.Printf(`
Try, in any shell (docs/start/walkthrough.md has more):

  . %q
  tenure status
  tenure transfer tso
  tenure leases -n tenure
  tenure-demo race paused-primary

"make delete-kind" removes it all.
`, env)
	return nil
}

func deployJaeger(ctx context.Context, c *kind.Cluster, url string) (string, error) {
	objects, err := c.Render("jaeger")
	if err == nil {
		err = c.Apply(ctx, objects)
	}
	if err != nil {
		return "", err
	}
	jaeger := jaegerDeployment()
	pull, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	switch err := c.AwaitRollout(pull, jaeger); {
	case errors.Is(err, kind.ErrNoImage):
		return "left out, as its image cannot be pulled; races still check their traces", c.Client.Delete(ctx, jaeger)
	case err != nil:
		return fmt.Sprintf("not up yet, and will be at %s: %v", url, err), ctx.Err()
	default:
		return url, nil
	}
}

func jaegerDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: kind.Namespace, Name: "jaeger"}}
}
