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
	"time"

	"github.com/tenure/tenure/e2e/harness"
)

const module = "github.com/tenure/tenure"

// A shell runs commands in one folder.
type shell struct {
	*testing.T
	*harness.Scope
	dir string
	env []string
}

func newShell(t *testing.T, dir string) shell {
	return shell{T: t, Scope: harness.NewScope(t, time.Hour), dir: dir} // The -timeout of "go test" comes first.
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
	if s.Must(err); !strings.Contains(string(text), from) {
		s.Fatalf("%s lacks %q", name, from)
	}
	s.Must(os.WriteFile(filepath.Join(s.dir, name), []byte(strings.ReplaceAll(string(text), from, to)), 0o600))
}

// newCopy copies the working tree, and the tools already built, into a repository with one commit.
func newCopy(t *testing.T) shell {
	s := newShell(t, t.TempDir())
	s.run("sh", "-c", `tar -C "$1" --exclude=./bin --exclude=./.git -cf - . | tar -xf - && mkdir bin && cp -R "$1/bin/tools" bin/`, "sh", harness.Checkout(s.Scope))
	s.run("git", "init", "--quiet", "--initial-branch=main")
	s.run("git", "config", "user.name", "Test")
	s.run("git", "config", "user.email", "test@example.com")
	s.run("git", "add", "--all")
	s.run("git", "commit", "--quiet", "--message=Copy")
	return s
}

// outside returns a shell whose go command fetches Tenure's modules from the given repository. It has
// a module cache of its own, so that the real cache never holds an unpublished version.
func outside(repository shell) shell {
	s := newShell(repository.T, repository.TempDir())
	cache, proxy, _ := strings.Cut(s.run("go", "env", "GOMODCACHE", "GOPROXY"), "\n")
	s.env = []string{
		"GOWORK=off", "GOSUMDB=off", "GOPRIVATE=" + module, "GOBIN=" + s.dir, "GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"),
		"GOMODCACHE=" + s.TempDir(), "GOPROXY=file://" + cache + "/cache/download," + proxy,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	return s
}
