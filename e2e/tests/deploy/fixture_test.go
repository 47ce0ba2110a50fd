//go:build deploy

package deploy_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/apiserver"
)

var (
	tools string
	// clone has a copy of deploy/ without the files that Git ignores.
	clone string
	// server has the CRDs of every kind in the manifests.
	server *apiserver.Server
)

func TestMain(m *testing.M) {
	harness.RunTests(m, func(s *harness.Scope) {
		checkout := harness.Checkout(s)
		tools, clone = filepath.Join(checkout, "bin", "tools"), cloneManifests(s, checkout)
		server = harness.Local(filepath.Dir(tools)).StartAPIServer(s, apiserver.Default)
		_, err := envtest.InstallCRDs(server.Admin, envtest.CRDInstallOptions{
			Paths: []string{filepath.Join(tools, "third-party")}, ErrorIfPathMissing: true, MaxTime: time.Minute,
		})
		s.Require(err == nil, `%w; run "make test-deploy"`, err)
	})
}

func cloneManifests(s *harness.Scope, checkout string) string {
	dir, err := os.MkdirTemp("", "tenure-")
	s.Must(err)
	s.Defer(func() { s.Must(os.RemoveAll(dir)) })
	list := exec.CommandContext(s.Ctx, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "deploy")
	list.Dir = checkout
	names, err := list.Output()
	s.Must(err)
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		text, err := fs.ReadFile(os.DirFS(checkout), name)
		if errors.Is(err, fs.ErrNotExist) { // Its deletion is not committed yet.
			continue
		}
		s.Must(errors.Join(err, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700)))
		s.Must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	return dir
}

type fixture struct {
	*testing.T
	*harness.Scope
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	s := harness.NewScope(t, 5*time.Minute)
	s.PollInterval = 100 * time.Millisecond
	return fixture{t, s}
}

// try runs a pinned tool in the clone. Anything on standard error, such as a warning, is a failure.
func (f fixture) try(tool string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(f.Ctx, filepath.Join(tools, tool), args...) //nolint:gosec // The test's own arguments.
	// With an environment of its own, helm finds neither the user's cluster nor the user's settings.
	cmd.Dir, cmd.Stderr, cmd.Env = clone, &stderr, []string{"HOME=" + f.TempDir()}
	output, err := cmd.Output()
	if stderr.Len() > 0 {
		err = errors.Join(err, errors.New(stderr.String()))
	}
	return output, err
}

func (f fixture) run(tool string, args ...string) []byte {
	output, err := f.try(tool, args...)
	f.Require(err == nil, "%s %q: %v\n%s", tool, args, err, output)
	return output
}

// objects holds manifests by "KIND/NAME".
type objects map[string]*unstructured.Unstructured

func (f fixture) render(tool string, args ...string) (all []*unstructured.Unstructured) {
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(f.run(tool, args...)))
	for {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			f.Require(len(all) > 0, "%s %q rendered nothing", tool, args)
			return all
		}
		if f.Must(err); object != nil {
			all = append(all, &unstructured.Unstructured{Object: object})
		}
	}
}

func byName(all []*unstructured.Unstructured) objects {
	named := objects{}
	for _, object := range all {
		named[object.GetKind()+"/"+object.GetName()] = object
	}
	return named
}

// renderOverlay renders a user's kustomization, which refers to the manifests as ../deploy.
func (f fixture) renderOverlay(kustomization string) []*unstructured.Unstructured {
	dir, err := os.MkdirTemp(clone, "overlay-")
	f.Must(err)
	f.Must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	return f.render("kustomize", "build", dir)
}

// field decodes the part of an object at a path.
func field[T any](f fixture, object *unstructured.Unstructured, path ...string) (typed T) {
	f.Require(object != nil, "an object is missing")
	part, found, err := unstructured.NestedMap(object.Object, path...)
	f.Require(found, "%s has no %v: %v", object.GetName(), path, err)
	f.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(part, &typed))
	return typed
}
