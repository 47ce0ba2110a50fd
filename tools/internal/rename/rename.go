// Package rename gives a copy of the repository another module path and API group.
package rename

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Names are a project's Go module path and Kubernetes API group. Images are named after the group.
type Names struct{ Module, Group string }

func (n Names) check() (errs error) {
	if err := module.CheckPath(n.Module); err != nil {
		errs = fmt.Errorf("MODULE: %w", err)
	} else if _, major, _ := module.SplitPathVersion(n.Module); major != "" {
		errs = errors.New("MODULE must not end in a major version, since each module's folder goes after it")
	}
	switch problems := validation.IsDNS1123Subdomain(n.Group); {
	case len(problems) > 0 || !strings.Contains(n.Group, ".") || len(n.Group) > 100:
		errs = errors.Join(errs, fmt.Errorf("GROUP %q must be a lower-case domain of at most 100 characters, such as plane.acme.io", n.Group))
	case strings.HasSuffix("."+n.Group, ".k8s.io") || strings.HasSuffix("."+n.Group, ".kubernetes.io"):
		errs = errors.Join(errs, fmt.Errorf("GROUP %q is reserved for Kubernetes", n.Group))
	}
	return errs
}

// Current returns the names that a checkout has now.
func Current(tree fs.FS) (Names, error) {
	tools, err := fs.ReadFile(tree, "tools/go.mod")
	definitions, _ := fs.Glob(tree, "deploy/crds/*_*.yaml") // The pattern is valid.
	if err != nil || len(definitions) == 0 {
		return Names{}, errors.New("this directory is not the top of a checkout")
	}
	group, _, _ := strings.Cut(path.Base(definitions[0]), "_")
	return Names{path.Dir(modfile.ModulePath(tools)), group}, nil
}

// Apply rewrites the checkout at dir. It reads everything before it writes anything. It skips
// generated protobuf code, which has the module path inside its encoded descriptors: "make
// generate" updates that code.
func Apply(dir string, to Names) (changed int, err error) {
	if err := to.check(); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	from, err := Current(root.FS())
	if err != nil {
		return 0, err
	}
	replacer := strings.NewReplacer(from.Module, to.Module, from.Group, to.Group)
	edits, err := plan(root.FS(), replacer)
	for name, text := range edits {
		err = errors.Join(err, root.WriteFile(name, text, 0o600)) // The file exists, and keeps its mode.
		if base := replacer.Replace(path.Base(name)); base != path.Base(name) {
			err = errors.Join(err, root.Rename(name, path.Join(path.Dir(name), base)))
		}
	}
	return len(edits), err
}

// baseline matches the Makefile's BASELINE. Apply clears that variable, since APIs cannot be
// compared across a change of module path.
var baseline = regexp.MustCompile(`(?m)^(BASELINE +:=).*$`)

func plan(tree fs.FS, replacer *strings.Replacer) (map[string][]byte, error) {
	edits := map[string][]byte{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "bin"}, name) {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() || name == ".git" || strings.HasSuffix(name, ".pb.go") {
			return err
		}
		before, err := fs.ReadFile(tree, name)
		if err != nil || bytes.IndexByte(before, 0) >= 0 {
			return err
		}
		after := []byte(replacer.Replace(string(before)))
		switch {
		case name == "Makefile":
			after = baseline.ReplaceAll(after, []byte("$1"))
		case path.Ext(name) == ".go" && !bytes.Equal(before, after):
			// Format the file again: the new names can change import order and alignment.
			if after, err = format.Source(after); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if !bytes.Equal(before, after) {
			edits[name] = after
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return edits, nil
}
