package newservice_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenure/tenure/tools/internal/newservice"
)

const overlay = "deploy/overlays/kind/kustomization.yaml"

// checkout returns a small checkout with the real example. The adopt tests build and test a whole one.
func checkout(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "services/example"), os.DirFS("../../../services/example")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir, fstest.MapFS{
		"tools/go.mod":                  {Data: []byte("module example.org/sequence/tools\n")},
		"tools/cmd/tenure/main.go":      {},
		"deploy/crds/example.io_x.yaml": {},
		"services/example/names.txt":    {Data: []byte("example.org/sequence/services/example example.io/sequence")},
		overlay:                         {Data: []byte("resources:\n  - ../../etcd\npatches: []\n")},
	}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCopyHasTheNewNameAndAPortOfItsOwn(t *testing.T) {
	dir := checkout(t)
	for _, name := range []string{"rate-limiter", "billing"} {
		if _, err := newservice.Add(dir, name); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"services/ratelimiter/ratelimiter.go":                  "DefaultPort: 3679",
		"services/billing/billing.go":                          "DefaultPort: 3779",
		"services/ratelimiter/ratelimiter_test.go":             "ratelimiterpb.NewRateLimiterServiceClient",
		"services/ratelimiter/ratelimiterpb/ratelimiter.proto": "package tenure.ratelimiter.v1;",
		"services/ratelimiter/names.txt":                       "example.org/sequence/services/ratelimiter example.io/rate-limiter",
		"services/cmd/rate-limiter/main.go":                    "host.Main(ratelimiter.Spec())",
		"deploy/rate-limiter/kustomization.yaml":               "- rate-limiter.yaml",
		"deploy/rate-limiter/rate-limiter.yaml":                "$(POD).rate-limiter.$(NAMESPACE).svc:3679",
		overlay:                                                "  - ../../etcd\n  - ../../billing\n  - ../../rate-limiter\npatches",
	} {
		if text, err := fs.ReadFile(os.DirFS(dir), path); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v):\n%s", path, want, err, text)
		}
	}
}

func TestRefusedNameWritesNothing(t *testing.T) {
	dir := checkout(t)
	before, _ := filepath.Glob(filepath.Join(dir, "*/*"))
	for name, want := range map[string]string{
		"": "lower-case", "Billing": "lower-case", "../x": "lower-case", "a--b": "lower-case", strings.Repeat("a", 41): "at most 40",
		"select": "reserved", "go-to": "reserved", "run": "reserved",
		"example": "services/example exists", "tenure": "tools/cmd/tenure exists", "crds": "deploy/crds exists",
	} {
		if _, err := newservice.Add(dir, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
	if after, _ := filepath.Glob(filepath.Join(dir, "*/*")); !slices.Equal(before, after) {
		t.Errorf("had %v, and now has %v", before, after)
	}
}
