package harness

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// NewScope returns a scope whose failures end a test. It closes in the test's cleanup. Its context
// lasts until then, so cleanups that the test adds later can still use it.
func NewScope(tb testing.TB, timeout time.Duration) *Scope {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tb.Context()), timeout)
	tb.Cleanup(cancel)
	s := newScope(ctx)
	s.test = tb
	tb.Cleanup(func() { s.Must(s.close()) })
	return s
}

// NewTestbed is [NewScope] with a new testbed. It logs the processes' output if the test fails.
func NewTestbed(tb testing.TB, env Env, timeout time.Duration) *Testbed {
	b := &Testbed{Scope: NewScope(tb, timeout), Env: env}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(b.Logs())
		}
		b.Must(b.killAll())
	})
	b.prepare()
	return b
}

// testCallers lists the lines of test files on the stack, so that no helper needs t.Helper.
func testCallers() (list string) {
	for depth := 0; ; depth++ {
		_, file, line, ok := runtime.Caller(depth)
		if !ok {
			return list
		}
		if strings.HasSuffix(file, "_test.go") {
			list += fmt.Sprintf("\n\tat %s:%d", filepath.Base(file), line)
		}
	}
}

// RunTests is the body of a TestMain. It runs setup, then the tests, and then closes the scope.
func RunTests(m *testing.M, setup func(*Scope)) {
	if err := Run(context.Background(), func(s *Scope) { setup(s); m.Run() }); err != nil {
		log.Fatal(err)
	}
}

// Checkout returns the root of the repository that the test runs in.
func Checkout(s *Scope) string {
	dir, err := os.Getwd()
	s.Must(err)
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return dir
		}
		s.Require(dir != filepath.Dir(dir), "found no go.work above the working directory")
	}
}

// Build builds programs for a test, with the race detector if the test has it. A package that
// starts with "./" is relative to the checkout. The programs are removed when the scope closes.
func Build(s *Scope, packages ...string) Local {
	checkout, dir := Checkout(s), s.tempDir()
	bin := filepath.Join(dir, "bin")
	args := []string{"build", "-o", bin + "/"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	build := exec.CommandContext(s.Ctx, "go", append(args, packages...)...) //nolint:gosec // The tests' own arguments.
	build.Dir = checkout
	output, err := build.CombinedOutput()
	s.Require(err == nil, "build the programs: %v\n%s", err, output)
	// The programs look for these next to their folder, as in a checkout.
	for _, path := range []string{"deploy", "bin/tools"} {
		s.Must(os.Symlink(filepath.Join(checkout, path), filepath.Join(dir, path)))
	}
	return Local(bin)
}

// EachRelease runs open on each release's fixture: the files in testdata/releases with the given
// extension. If $TENURE_WRITE_FIXTURE names a new release, it runs write for that release instead.
func EachRelease(t *testing.T, extension string, write, open func(t *testing.T, path string)) {
	const dir = "testdata/releases"
	if release := os.Getenv("TENURE_WRITE_FIXTURE"); release != "" {
		path := filepath.Join(dir, release+extension)
		if _, err := os.Stat(path); err == nil { //nolint:gosec // It is the developer's own setting.
			t.Fatalf("%s exists, and a fixture is never written again", path)
		}
		t.Run("write", func(t *testing.T) { write(t, path) })
		return
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"+extension))
	if len(paths) == 0 {
		t.Fatalf("%s has no fixture", dir)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { open(t, path) })
	}
}
