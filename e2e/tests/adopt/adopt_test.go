//go:build adopt

package adopt_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// raceFrom runs a race with the programs in dir, from an empty working directory.
func raceFrom(t *testing.T, dir string) {
	t.Helper()
	s := newShell(t, t.TempDir())
	if out := s.run(filepath.Join(dir, "tenure-demo"), "race", "--report=report.html", "duplicate-address"); !strings.Contains(out, "DAMAGE") {
		t.Errorf("tenure-demo printed:\n%s", out)
	}
}

func TestEachLibraryIsFetchedAtAnUntaggedCommitAndRunsItsExamples(t *testing.T) {
	repository := newCopy(t)
	user, commit := outside(repository), repository.run("git", "rev-parse", "HEAD")
	libraries, err := os.ReadDir(filepath.Join(repository.dir, "libs"))
	user.Must(err)
	for _, library := range libraries {
		if !library.IsDir() {
			continue
		}
		path := module + "/libs/" + library.Name()
		user.dir = t.TempDir()
		user.run("go", "mod", "init", "example.com/user")
		user.run("go", "get", "-t", path+"/...@"+commit)
		if out := user.run("go", "test", "-v", "-run", "^Example", path+"/..."); !strings.Contains(out, "--- PASS: Example") {
			t.Errorf("%s ran no example:\n%s", path, out)
		}
		if others := user.run("go", "list", "-m", module+"/..."); strings.Contains(others, "\n") {
			t.Errorf("%s brought along:\n%s", path, others)
		}
	}
}

func TestReleasedProgramsInstallAndRun(t *testing.T) {
	repository := newCopy(t)
	repository.fails("must be like v0.1.0", "make", "release", "VERSION=0.1")
	repository.edit("README.md", "# ", "#  ")
	repository.fails("README.md", "make", "release", "VERSION=v0.1.0")
	repository.run("git", "checkout", "README.md")
	head := repository.run("git", "rev-parse", "HEAD")
	repository.run("make", "release", "VERSION=v0.1.0")
	repository.fails("tagged already", "make", "release", "VERSION=v0.1.0")
	if now := repository.run("git", "rev-parse", "HEAD") + repository.run("git", "status", "--porcelain"); now != head {
		t.Errorf("the branch has changed: %s", now)
	}

	user := outside(repository)
	for _, programs := range []string{"tools/cmd/tenure", "services/cmd/...", "operators/cmd/...", "e2e/cmd/tenure-demo"} {
		user.run("go", "install", module+"/"+programs+"@v0.1.0")
	}
	for _, command := range [][]string{{"./tenure", "version"}, {"./tso", "--version"}, {"./ownership-operator", "--version"}} {
		if out := user.run(command...); !strings.Contains(out, "v0.1.0") {
			t.Errorf("%s printed %s", command[0], out)
		}
	}
	raceFrom(t, user.dir)

	// "go install" ignores go.sum, but a build inside the module checks it.
	repository.run("git", "checkout", "--quiet", "v0.1.0")
	user.dir = filepath.Join(repository.dir, "e2e")
	user.run("go", "build", "./demo")

	// Build the archives as the release workflow does, before any module is published.
	repository.env = []string{"GOPROXY=off"}
	repository.run("make", "dist", "VERSION=v0.1.0", "SYSTEMS="+runtime.GOOS, "ARCHS="+runtime.GOARCH)
	archives, name := newShell(t, filepath.Join(repository.dir, "bin", "dist")), "tenure-v0.1.0-"+runtime.GOOS+"-"+runtime.GOARCH
	archives.run("shasum", "-a", "256", "-c", "checksums.txt")
	archives.run("tar", "-xzf", name+".tar.gz")
	if out := archives.run(name+"/tenure", "version"); !strings.Contains(out, "v0.1.0 ") {
		t.Errorf("the archive's tenure printed %s", out)
	}
	raceFrom(t, filepath.Join(archives.dir, name))
}

func TestRenamedCopyInstallsAndRuns(t *testing.T) {
	s := newCopy(t)
	s.run("make", "rename", "MODULE=example.org/acme/plane", "GROUP=plane.example.org")
	if left, _ := s.try("git", "grep", "--untracked", "-I", "-l", "-F", "-e", module, "-e", "tenure.example.com"); left != "" {
		t.Errorf("these files still have an old name:\n%s", left)
	}
	s.run("make", "verify-generated")
	s.run("bin/tools/kustomize", "build", "deploy/overlays/production")
	s.run("go", "test", "./operators/...", "./services/example/...", "./tools/internal/unguard")
	installed := t.TempDir()
	s.run("make", "install", "GOBIN="+installed)
	raceFrom(t, installed)
}

func TestBrokenPromisesAreReported(t *testing.T) {
	s := newCopy(t)
	s.edit("libs/api/tso/timestamp.go", "// Time returns", "// Added is new.\nfunc Added() {}\n\n// Time returns")
	s.run("make", "verify-compat", "BASELINE=HEAD", "LIBRARIES=libs/api")
	s.edit("libs/api/proto/tenure/tso/v1/tso.proto", "count = 1;", "count = 9;")
	s.fails(`field "1" with name "count"`, "make", "verify-compat", "BASELINE=HEAD", "LIBRARIES=libs/api")
	s.run("git", "checkout", "libs/api/proto")
	s.edit("libs/api/tso/timestamp.go", ") Time() time.Time", ") Moment() time.Time")
	s.fails("Timestamp.Time: removed", "make", "verify-compat", "BASELINE=HEAD", "LIBRARIES=libs/api")
	s.fails("not in this repository", "make", "verify-compat", "BASELINE=0123abc")
}

func TestCopyWithAServiceOfItsOwnAndNoSamplesBuildsAndPasses(t *testing.T) {
	s := newCopy(t)
	s.fails("is taken", "make", "add-service", "NAME=tso")
	s.run("make", "add-service", "NAME=rate-limiter")
	s.fails("commit them first", "make", "remove-samples")
	s.run("git", "add", "--all")
	s.run("git", "commit", "--quiet", "--message=Add a service")
	s.run("make", "remove-samples")

	s.run("make", "build", "vet", "verify-generated", "verify-modules")
	s.run("make", "test-fast", "PKG=services/ratelimiter tools/... libs/api/...")
	if out := s.run("bin/rate-limiter", "--help"); !strings.Contains(out, "--listen-addr") || strings.Contains(out, ":3579") {
		t.Errorf("the new service has no port of its own:\n%s", out)
	}
	s.fails(`unknown command "ts"`, "bin/tenure", "ts")
	if out := s.run("bin/tools/kustomize", "build", "deploy/overlays/production"); strings.Contains(out, "name: tso") || !strings.Contains(out, "name: etcd") {
		t.Error("the production overlay must keep etcd, and lose the samples")
	}
	// Every target that a workflow runs must still exist.
	for step := range strings.SplitSeq(s.run("git", "grep", "-hoE", "run: make [a-z-]+", ".github"), "\n") {
		s.run("make", "--dry-run", strings.TrimPrefix(step, "run: make "))
	}
}
