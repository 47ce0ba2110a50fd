package samples

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
)

// The adopt tests remove the samples from a whole checkout, and build and test what is left.

func TestListsStillMatchTheCheckout(t *testing.T) {
	checkout := os.DirFS("../../..")
	for _, path := range paths {
		if _, err := fs.Stat(checkout, path); err != nil {
			t.Error(err)
		}
	}
	for _, cut := range cuts {
		if text, err := fs.ReadFile(checkout, cut.file); !regexp.MustCompile(cut.pattern).Match(text) {
			t.Errorf("nothing in %s matches %s (%v)", cut.file, cut.pattern, err)
		}
	}
}

// The example's manifests are deployed only once they are copied, while the tests on kind run TSO's.
func TestExampleHasTheSameManifestsAsTSO(t *testing.T) {
	checkout, asTSO := os.DirFS("../../.."), strings.NewReplacer("sequence", "tso", "3579", "3379")
	for _, name := range []string{"kustomization.yaml", "sequence.yaml"} {
		example, exampleErr := fs.ReadFile(checkout, "services/example/deploy/"+name)
		tso, tsoErr := fs.ReadFile(checkout, "deploy/tso/"+asTSO.Replace(name))
		if err := errors.Join(exampleErr, tsoErr); err != nil {
			t.Fatal(err)
		}
		if asTSO.Replace(string(example)) != asTSO.Replace(string(tso)) {
			t.Errorf("services/example/deploy/%s differs from deploy/tso by more than the name and port: change both", name)
		}
	}
}

func TestSamplesGoOnlyOnceTheyAreCommitted(t *testing.T) {
	const kept = "- name: kept\n  file: services/tsolike/a.go\n"
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"e2e/mine.go":       {},
		"Makefile":          {Data: []byte("BASELINE  := abc\ninclude e2e/e2e.mk\nall:\n")},
		"tools/guards.yaml": {Data: []byte("- name: a\n  file: services/tso/a.go\n" + kept + "- name: b\n  file: libs/b.go\n  package: e2e/tests\n")},
		"docs/guides/a.md":  {Data: []byte("[TSO](../reference/tso.md#keys), [b](b.md)![picture](../start/console.png)")},
	}); err != nil {
		t.Fatal(err)
	}
	git := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...) //nolint:gosec // The test's own.
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args[0], err, output)
		}
	}
	exists := func() bool {
		_, err := os.Stat(filepath.Join(dir, "e2e/mine.go"))
		return err == nil
	}

	git("init")
	if err := Remove(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "commit them first") || !exists() {
		t.Fatalf("with an uncommitted file: got %v; the file exists: %v", err, exists())
	}
	git("add", "--all")
	git("commit", "--message=All")
	if err := Remove(t.Context(), dir); err != nil || exists() {
		t.Fatalf("got %v; the file exists: %v", err, exists())
	}
	for name, want := range map[string]string{"Makefile": "BASELINE  :=\nall:\n", "tools/guards.yaml": kept, "docs/guides/a.md": "TSO, [b](b.md)"} {
		if got, err := fs.ReadFile(os.DirFS(dir), name); string(got) != want {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
}
