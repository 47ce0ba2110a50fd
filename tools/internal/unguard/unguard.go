// Package unguard is a mutation tester. It removes one safety check (a guard) from a temporary copy
// of a source file, and runs the test that should then fail.
package unguard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// A Guard describes one safety check in the code: how to remove it, and which test must then fail.
type Guard struct {
	Name string `json:"name"`
	// Code is the guard's source text, which must occur exactly once in File. Without is the text
	// that replaces it.
	File    string `json:"file"`
	Code    string `json:"code"`
	Without string `json:"without"`
	// Test names the test that must fail without the guard. Package is that test's directory, and
	// defaults to the directory of File.
	Test    string `json:"test"`
	Package string `json:"package"`
	// Tags are the build tags that the test needs, separated by commas.
	Tags string `json:"tags"`
	// Output, if set, is text that the failing test's output must contain. Use it for a test that
	// can also fail for other reasons.
	Output string `json:"output"`
}

// Read returns the guards in a YAML list.
func Read(path string) (guards []Guard, err error) {
	text, err := os.ReadFile(path) //nolint:gosec // The user names it.
	if err == nil {
		err = yaml.UnmarshalStrict(text, &guards)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, g := range guards {
		if g.Package == "" {
			guards[i].Package = filepath.Dir(g.File)
		}
	}
	return guards, nil
}

// Remove returns the file's text without the guard.
func (g Guard) Remove(checkout string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(checkout, g.File)) //nolint:gosec // The path is inside the checkout.
	if n := bytes.Count(source, []byte(g.Code)); err == nil && n != 1 {
		err = fmt.Errorf("%s has %q %d times, but must have it exactly once", g.File, g.Code, n)
	}
	return bytes.Replace(source, []byte(g.Code), []byte(g.Without), 1), err
}

// Try runs the guard's test with the guard removed, and returns nil if the test fails, as it
// should. The checkout is not changed.
func (g Guard) Try(ctx context.Context, checkout string) error {
	scratch, err := os.MkdirTemp("", "unguard-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	source, err := g.Remove(checkout)
	if err != nil {
		return err
	}
	file, overlay := filepath.Join(scratch, "unguarded.go"), filepath.Join(scratch, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(checkout, g.File): file}})
	if err := errors.Join(err, os.WriteFile(file, source, 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return err
	}

	test := exec.CommandContext(ctx, "go", "test", "-count=1", "-vet=off", "-failfast", "-tags="+g.Tags, "-run", "^"+g.Test+"$", "./"+g.Package) //nolint:gosec // The arguments come from the checkout's guards.yaml.
	// Pass -overlay in GOFLAGS, so that it also applies to the programs that the test builds.
	test.Dir, test.Env = checkout, append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -overlay="+overlay)
	output, err := test.CombinedOutput()
	name, _, _ := strings.Cut(g.Test, "/")
	switch {
	case bytes.Contains(output, []byte("--- FAIL: "+name+" ")) && bytes.Contains(output, []byte(g.Output)):
		return nil
	case err == nil:
		return fmt.Errorf("%s passes without it, or does not exist", g.Test)
	default:
		return fmt.Errorf("%s did not fail as it should: %w\n%s", g.Test, err, output)
	}
}
