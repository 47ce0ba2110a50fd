//go:build adopt

package adopt_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tenure/tenure"

// A shell runs commands in one folder.
type shell struct {
	*testing.T
	dir string
	env []string
}

func (s shell) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) try(command ...string) (string, error) {
	cmd := exec.CommandContext(s.Context(), command[0], command[1:]...) //nolint:gosec // The test's own.
	cmd.Dir, cmd.Env = s.dir, slices.Concat(os.Environ(), []string{"MAKEFLAGS=", "MAKELEVEL=", "PWD=" + s.dir}, s.env)
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (s shell) run(command ...string) string {
	s.Helper()
	output, err := s.try(command...)
	if err != nil {
		s.Fatalf("%q: %v\n%s", command, err, output)
	}
	return output
}

func (s shell) fails(want string, command ...string) {
	s.Helper()
	if output, err := s.try(command...); err == nil || !strings.Contains(output, want) {
		s.Errorf("%q gave %v, and should fail with %q:\n%s", command, err, want, output)
	}
}

func (s shell) edit(name, from, to string) {
	s.Helper()
	text, err := fs.ReadFile(os.DirFS(s.dir), name)
	if s.ok(err); !strings.Contains(string(text), from) {
		s.Fatalf("%s lacks %q", name, from)
	}
	s.ok(os.WriteFile(filepath.Join(s.dir, name), []byte(strings.ReplaceAll(string(text), from, to)), 0o600))
}

// newCopy returns the working tree as a repository of one commit, with the tools that are built.
func newCopy(t *testing.T) shell {
	s := shell{T: t, dir: t.TempDir()}
	checkout, err := filepath.Abs("../..")
	s.ok(err)
	s.run("sh", "-c", `tar -C "$1" --exclude=./bin --exclude=./.git -cf - . | tar -xf - && mkdir bin && cp -R "$1/bin/tools" bin/`, "sh", checkout)
	s.run("git", "init", "--quiet", "--initial-branch=main")
	s.run("git", "config", "user.name", "Test")
	s.run("git", "config", "user.email", "test@example.com")
	s.run("git", "add", "--all")
	s.run("git", "commit", "--quiet", "--message=Copy")
	return s
}

// outside returns a shell whose go command finds the modules only in a repository. Its module
// cache is its own, so that the real one never holds a version that was not published.
func outside(repository shell) shell {
	s := shell{T: repository.T, dir: repository.TempDir()}
	cache, proxy, _ := strings.Cut(s.run("go", "env", "GOMODCACHE", "GOPROXY"), "\n")
	s.env = []string{
		"GOWORK=off", "GOSUMDB=off", "GOPRIVATE=" + module, "GOBIN=" + s.dir, "GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"),
		"GOMODCACHE=" + s.TempDir(), "GOPROXY=file://" + cache + "/cache/download," + proxy,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	return s
}
