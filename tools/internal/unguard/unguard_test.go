package unguard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenure/tenure/tools/internal/unguard"
)

func TestListStillMatchesTheCode(t *testing.T) {
	guards, err := unguard.Read("../../guards.yaml")
	if err != nil || len(guards) == 0 {
		t.Fatalf("got %d guards, and %v", len(guards), err)
	}
	for _, g := range guards {
		if _, err := g.Remove("../../.."); err != nil {
			t.Errorf("%s: %v", g.Name, err)
		}
	}
}

func TestOnlyAFailingTestCounts(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("GOWORK", "off")
	for name, text := range map[string]string{
		"go.mod":    "module m\n",
		"m.go":      "package m\nconst safe, spare = true, 1\n",
		"m_test.go": "//go:build tagged\n\npackage m\nimport \"testing\"\nfunc TestSafe(t *testing.T) { if !safe { t.Fail() } }\n",
	} {
		if err != nil || os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600) != nil {
			t.Fatal("cannot write ", name, err)
		}
	}
	for without, want := range map[string]string{"false, 1": "<nil>", "true, 2": "passes without it", "true": "did not fail as it should"} {
		err := unguard.Guard{File: "m.go", Code: "true, 1", Without: without, Test: "TestSafe", Package: ".", Tags: "tagged"}.Try(t.Context(), dir)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %q: got %v, want %q", without, err, want)
		}
	}
}
