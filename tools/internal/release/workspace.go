package release

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/mod/zip"
)

// A workspace is a temporary clone of the repository, in which the release commit is made.
type workspace struct {
	repository
	version string
	// modules is in dependency order: each module comes after those that it requires.
	modules []*module
}

type module struct {
	dir  string
	file *modfile.File
	// requiresTags means that go.mod was changed to require tagged versions, so the module is
	// tagged at the release commit instead of at HEAD.
	requiresTags bool
	sums         []string // this module's checksum lines, for its dependents' go.sum
}

func (m *module) path() string { return m.file.Module.Mod.Path }

func (m *module) needs(other *module) bool {
	return slices.ContainsFunc(m.file.Require, func(r *modfile.Require) bool { return r.Mod.Path == other.path() })
}

func (w *workspace) read(dir, name string) (string, []byte, error) {
	file := filepath.Join(string(w.repository), dir, name)
	text, err := os.ReadFile(file) //nolint:gosec // The path is inside the checkout.
	return file, text, err
}

func (w *workspace) load() (*modfile.WorkFile, error) {
	name, text, err := w.read(".", "go.work")
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(name, text, nil)
	if err != nil {
		return nil, err
	}
	for _, use := range work.Use {
		m := &module{dir: path.Clean(use.Path)}
		name, text, err := w.read(m.dir, "go.mod")
		if err == nil {
			m.file, err = modfile.Parse(name, text, nil)
		}
		if err != nil {
			return nil, err
		}
		w.modules = append(w.modules, m)
	}
	// Sorting by the number of replace directives gives dependency order. A module has one for each
	// workspace module that it depends on, directly or not, so it has more directives than any of
	// its dependencies.
	slices.SortStableFunc(w.modules, func(a, b *module) int { return cmp.Compare(len(a.file.Replace), len(b.file.Replace)) })
	return work, nil
}

// requireTaggedVersions edits m's go.mod and go.sum, so that m requires the tagged versions of the
// other workspace modules instead of replacing them with local directories.
func (w *workspace) requireTaggedVersions(m *module) error {
	name, text, err := w.read(m.dir, "go.sum")
	sums := slices.Collect(strings.Lines(string(text)))
	for _, other := range w.modules {
		if m.needs(other) {
			if other.sums == nil {
				return fmt.Errorf("it needs %s, which is not tagged before it", other.dir)
			}
			m.requiresTags, sums = true, append(sums, other.sums...)
			err = errors.Join(err, m.file.AddRequire(other.path(), w.version))
		}
		err = errors.Join(err, m.file.DropReplace(other.path(), ""))
	}
	if m.file.Cleanup(); len(m.file.Replace) > 0 {
		return fmt.Errorf(`it replaces %s, so "go install" would refuse it`, m.file.Replace[0].Old.Path)
	}
	if !m.requiresTags {
		return nil
	}
	slices.SortStableFunc(sums, func(a, b string) int { return cmp.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
	return errors.Join(err, os.WriteFile(name, []byte(strings.Join(sums, "")), 0o600),
		os.WriteFile(strings.TrimSuffix(name, ".sum")+".mod", modfile.Format(m.file.Syntax), 0o600))
}

// computeChecksums computes m's go.sum lines in the same way as the go command. The go command
// itself cannot compute them until the tags are published.
func (w *workspace) computeChecksums(m *module) error {
	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, gomodule.Version{Path: m.path(), Version: w.version}, string(w.repository), "HEAD", m.dir); err != nil {
		return err
	}
	file := filepath.Join(string(w.repository), ".git", "module.zip")
	if err := os.WriteFile(file, archive.Bytes(), 0o600); err != nil {
		return err
	}
	zipHash, zipErr := dirhash.HashZip(file, dirhash.Hash1)
	mod, modErr := dirhash.Hash1([]string{"go.mod"}, func(name string) (io.ReadCloser, error) {
		_, text, err := w.read(m.dir, name)
		return io.NopCloser(bytes.NewReader(text)), err
	})
	m.sums = []string{fmt.Sprintln(m.path(), w.version, zipHash), fmt.Sprintln(m.path(), w.version+"/go.mod", mod)}
	return errors.Join(zipErr, modErr)
}
