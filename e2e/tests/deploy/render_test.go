//go:build deploy

package deploy_test

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/harness/apiserver"
)

func TestEveryKustomizationRendersFromACloneAndIsValid(t *testing.T) {
	f, found := newFixture(t), 0
	f.Must(fs.WalkDir(os.DirFS(clone), "deploy", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(strings.ToLower(path.Base(name)), "kustomization") {
			return err
		}
		found++
		text, err := fs.ReadFile(os.DirFS(clone), name)
		t.Run(path.Dir(name), func(t *testing.T) {
			f := newFixture(t)
			if strings.Contains(string(text), "\nkind: Component\n") {
				f.validate(f.renderOverlay("resources: [../deploy/namespace, ../deploy/etcd]\ncomponents: [../" + path.Dir(name) + "]"))
			} else {
				f.validate(f.render("kustomize", "build", path.Dir(name)))
			}
		})
		return err
	}))
	f.Require(found > 0, "found no kustomization")
}

// validated has the JSON of each object that some test has sent. Many overlays have the same large CRDs.
var validated sync.Map

// validate applies objects as a strict dry run. An unknown field fails the test, and so does a warning,
// such as one about a deprecated API or about Pod Security.
func (f fixture) validate(all []*unstructured.Unstructured) {
	admin := rest.CopyConfig(server.Admin)
	admin.WarningHandlerWithContext = f
	c, err := apiserver.NewClient(admin)
	f.Must(err)
	apply := func(object *unstructured.Unstructured, opts ...client.PatchOption) error {
		return c.Patch(f.Ctx, object.DeepCopy(), client.RawPatch("application/apply-patch+yaml", f.json(object)),
			append(opts, client.FieldOwner("test"), client.ForceOwnership, client.FieldValidation("Strict"))...)
	}
	// A dry run needs its namespace to exist. Kustomize lists namespaces first.
	for _, object := range append(f.render("kustomize", "build", "deploy/namespace"), all...) {
		if object.GetKind() == "Namespace" {
			f.Must(apply(object))
		} else if object.GetAPIVersion() == "builtin" { // It configures kustomize itself.
			continue
		} else if _, seen := validated.LoadOrStore(string(f.json(object)), true); !seen {
			if err := apply(object, client.DryRunAll); err != nil {
				f.Errorf("%s %s: %v", object.GetKind(), object.GetName(), err)
			}
		}
	}
}

// HandleWarningHeaderWithContext implements [rest.WarningHandlerWithContext].
func (f fixture) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	f.Errorf("the API server warns: %s", text)
}

func (f fixture) json(value any) []byte {
	text, err := json.Marshal(value)
	f.Must(err)
	return text
}
