package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// Build is for tests in a package of e2e. It builds programs, with the race detector if
// the tests have it, into a folder that is laid out like the checkout's bin. A package
// that starts with "./" is under the checkout.
func Build(ctx context.Context, packages ...string) (_ Programs, remove func(), err error) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "tenure-programs-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	bin := filepath.Join(dir, "bin")
	args := []string{"build", "-o", bin + "/"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	build := exec.CommandContext(ctx, "go", append(args, packages...)...) //nolint:gosec // The tests' own arguments.
	build.Dir = checkout
	output, err := build.CombinedOutput()
	for _, path := range []string{"deploy", "bin/tools"} {
		err = errors.Join(err, os.Symlink(filepath.Join(checkout, path), filepath.Join(dir, path)))
	}
	if err != nil {
		remove()
		return "", nil, fmt.Errorf("build the programs: %w\n%s", err, output)
	}
	return Programs(bin), remove, nil
}
