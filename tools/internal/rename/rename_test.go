package rename_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenure/tenure/tools/internal/rename"
)

// A whole renamed checkout is built in e2e/tests/adopt.
func checkout(t *testing.T, mainFile string) string {
	dir, files := t.TempDir(), fstest.MapFS{}
	for name, text := range map[string]string{
		"tools/go.mod": "module old.dev/x/tools\n", "deploy/crds/g.old.dev_sets.yaml": "group: g.old.dev\n", "Makefile": "BASELINE := abc\n",
		"tools/main.go": mainFile, "bin/notes": "old.dev/x", ".git/config": "old.dev/x", "data.gz": "\x00old.dev/x",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func expect(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	for name, text := range want {
		if got, err := fs.ReadFile(os.DirFS(dir), name); string(got) != text {
			t.Errorf("%s is %q, %v; want %q", name, got, err, text)
		}
	}
}

func TestNamesMayContainTheOldOnesAndChangeAgain(t *testing.T) {
	dir := checkout(t, "package main\n\nimport (\n\t_ \"m.dev/y\"\n\t_ \"old.dev/x/libs\"\n)\n")
	for _, to := range []rename.Names{{Module: "old.dev/x/x", Group: "a.g.old.dev"}, {Module: "a.dev/z", Group: "h.dev"}} {
		if _, err := rename.Apply(dir, to); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, dir, map[string]string{
		"tools/go.mod": "module a.dev/z/tools\n", "deploy/crds/h.dev_sets.yaml": "group: h.dev\n", "Makefile": "BASELINE :=\n",
		"tools/main.go": "package main\n\nimport (\n\t_ \"a.dev/z/libs\"\n\t_ \"m.dev/y\"\n)\n",
		"bin/notes":     "old.dev/x", ".git/config": "old.dev/x", "data.gz": "\x00old.dev/x",
	})
}

func TestRefusalChangesNothing(t *testing.T) {
	dir := checkout(t, "package main // old.dev/x\nfunc {")
	for want, to := range map[string]rename.Names{
		"MODULE: malformed": {Module: "https://a.dev/z", Group: "h.dev"}, "major version": {Module: "a.dev/z/v2", Group: "h.dev"},
		"lower-case domain": {Module: "a.dev/z", Group: "Plane"}, "reserved": {Module: "a.dev/z", Group: "x.k8s.io"},
		"tools/main.go": {Module: "a.dev/z", Group: "h.dev"},
	} {
		if _, err := rename.Apply(dir, to); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect(t, dir, map[string]string{"tools/go.mod": "module old.dev/x/tools\n"})
}
