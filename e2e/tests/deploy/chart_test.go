//go:build deploy

package deploy_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

const (
	chart = "deploy/charts/tenure-controllers"
	// bases is a kustomization of what the chart installs.
	bases = "resources: [../deploy/crds, ../deploy/ownership-operator, ../deploy/election-controller]"
)

var template = []string{"template", "tenure", chart, "--namespace=tenure"}

func TestChartRendersWhatTheBasesDo(t *testing.T) {
	f := newFixture(t)
	f.run("helm", "lint", "--strict", chart)
	got := byName(f.render("helm", template...))
	want := byName(f.renderOverlay(bases))
	for name, object := range got {
		if object.GetKind() == "CustomResourceDefinition" {
			annotations := object.GetAnnotations()
			delete(annotations, "helm.sh/resource-policy")
			delete(annotations, "argocd.argoproj.io/sync-options")
			object.SetAnnotations(annotations)
		}
		if !reflect.DeepEqual(object, want[name]) {
			t.Errorf("%s differs.\nThe chart has %.3000s\nThe bases have %.3000s", name, f.json(object), f.json(want[name]))
		}
		delete(want, name)
	}
	for name := range want {
		t.Errorf("the chart lacks %s", name)
	}
}

func TestEveryValueReachesValidManifests(t *testing.T) {
	f := newFixture(t)
	values, err := filepath.Abs("testdata/values.yaml")
	f.Must(err)
	all := f.render("helm", append(slices.Clone(template), "--values", values)...)
	f.validate(all)
	named := byName(all)
	for name, parts := range map[string][]string{
		"Deployment/ownership-operator": {
			`"registry.example.com:5000/team/ownership-operator@sha256:0123`, `"replicas":3`, `"--namespace=default","--log-level=debug"`,
			`"GOMEMLIMIT"`, `"limits":{"memory":"512Mi"}`, `"annotations":{"team":"platform"}`, `"priorityClassName":"high"`,
			`"nodeSelector":{"pool":"system"}`, `"key":"dedicated"`, `"nodeAffinity"`, `"topology.kubernetes.io/zone"`, `[{"name":"pull"}]`,
		},
		"Deployment/election-controller":               {`"registry.example.com:5000/team/election-controller:1.10"`, `"replicas":2`},
		"RoleBinding/election-controller":              {`"namespace":"default"`},
		"RoleBinding/election-controller-leader-elect": {`"namespace":"tenure"`},
		"PodMonitor/election-controller":               {`"release":"prometheus"`},
		"ClusterRoleBinding/election-controller":       {"null"},
	} {
		for _, part := range parts {
			if text := string(f.json(named[name])); !strings.Contains(text, part) {
				t.Errorf("%s lacks %s: %s", name, part, text)
			}
		}
	}
	for name := range byName(f.render("helm", append(slices.Clone(template), "--set=crds.install=false,ownershipOperator.enabled=false")...)) {
		if strings.Contains(name, "ownership") || strings.Contains(name, "disaggregated") || strings.HasPrefix(name, "CustomResource") {
			t.Errorf("%s was turned off, but is rendered", name)
		}
	}
}

func TestSchemaRefusesBadValuesByName(t *testing.T) {
	f := newFixture(t)
	for value, name := range map[string]string{
		"electionController.replica=3":        "replica",
		"electionController.replicas=-1":      "replicas",
		"ownershipOperator.imageDigest=v1":    "imageDigest",
		"ownershipOperator.resources.limit=1": "limit",
		"watchNamespace=Team_A":               "watchNamespace",
		"image.registry=https://example.com/": "registry",
		"crds.install=no":                     "install",
	} {
		if _, err := f.try("helm", append(slices.Clone(template), "--set", value)...); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("--set %s: got %v", value, err)
		}
	}
}

// startEmptyServer starts an API server without CRDs. helm works in its namespace "default".
func (f fixture) startEmptyServer() (c client.Client, helm func(args ...string)) {
	empty := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	admin, err := empty.Start()
	f.Must(err)
	f.Defer(func() { f.Must(empty.Stop()) })
	c, err = apiserver.NewClient(admin)
	f.Must(err)
	kubeconfig := filepath.Join(f.TempDir(), "kubeconfig")
	f.Must(os.WriteFile(kubeconfig, empty.KubeConfig, 0o600))
	return c, func(args ...string) {
		f.run("helm", append(args, "--kubeconfig", kubeconfig, "--namespace=default")...)
	}
}

func TestReleaseTakesOverFromTheBases(t *testing.T) {
	f := newFixture(t)
	c, helm := f.startEmptyServer()
	for _, object := range f.renderOverlay("namespace: default\n" + bases) {
		f.Must(c.Apply(f.Ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("kubectl")))
	}
	var before, after appsv1.Deployment
	key := client.ObjectKey{Namespace: "default", Name: "election-controller"}
	f.Must(c.Get(f.Ctx, key, &before))
	helm("upgrade", "--install", "tenure", chart, "--take-ownership", "--force-conflicts", "--set-string=image.tag=v1.0.0")
	f.Must(c.Get(f.Ctx, key, &after))
	if image := after.Spec.Template.Spec.Containers[0].Image; after.UID != before.UID || !strings.HasSuffix(image, ":v1.0.0") {
		t.Errorf("the Deployment %s is now %s, with the image %s", before.UID, after.UID, image)
	}
}

func TestCRDsAreUpgradedWithTheReleaseAndOutliveIt(t *testing.T) {
	f := newFixture(t)
	c, helm := f.startEmptyServer()

	// In the older chart, a candidate's priority has another name.
	older := f.TempDir()
	f.Must(os.CopyFS(older, os.DirFS(filepath.Join(clone, chart))))
	crd := filepath.Join(older, "generated", "crds", "tenure.example.com_leasecandidates.yaml")
	text, err := os.ReadFile(crd) //nolint:gosec // It is the test's own.
	f.Must(err)
	f.Must(os.WriteFile(crd, []byte(strings.ReplaceAll(string(text), " priority:", " rank:")), 0o600)) //nolint:gosec // It is the test's own.
	helm("install", "tenure", older)

	candidate := &v1alpha1.LeaseCandidate{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"},
		Spec:       v1alpha1.LeaseCandidateSpec{LeaseName: "lease", BinaryVersion: "1.0.0", Priority: 1},
	}
	create := func() error { return c.Create(f.Ctx, candidate, client.FieldValidation("Strict")) }
	f.Until("the older CRD refuses a priority", func() bool {
		err := create()
		f.Require(err != nil, "the older CRD has a priority")
		return strings.Contains(err.Error(), `unknown field "spec.priority"`)
	})
	helm("upgrade", "tenure", chart)
	f.Until("the upgraded CRD accepts it", func() bool { return create() == nil })

	helm("uninstall", "tenure")
	err = c.Get(f.Ctx, client.ObjectKey{Namespace: "default", Name: "election-controller"}, &appsv1.Deployment{})
	f.Require(apierrors.IsNotFound(err), "the Deployment is still there: %v", err)
	// A CRD that is being deleted would refuse a create at once.
	f.Must(c.Create(f.Ctx, &v1alpha1.LeaseCandidate{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "b"}, Spec: candidate.Spec}))
	helm("install", "tenure", chart)
	f.Must(c.Get(f.Ctx, client.ObjectKeyFromObject(candidate), candidate))
}
