// Package samples removes the sample services, TSO and Scheduling, from a copy of the repository,
// together with everything that exists to demonstrate or test them.
package samples

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// paths are the files and folders to delete.
var paths = []string{
	"e2e",
	"services/tso", "services/cmd/tso", "services/scheduling", "services/cmd/scheduling",
	"libs/api/tso", "libs/api/tsopb", "libs/api/proto/tenure/tso",
	"libs/api/scheduling", "libs/api/schedulingpb", "libs/api/proto/tenure/scheduling",
	"tools/internal/cli/samples.go", "tools/internal/cli/samples_test.go",
	"tools/internal/cli/ts.go", "tools/internal/cli/scheduling.go",
	"tools/internal/cli/stores.go", "tools/internal/cli/moves.go",
	"tools/internal/backup/timestamps.go",
	"tools/internal/cli/regions.go", "tools/internal/cli/regions_test.go",
	"deploy/tso", "deploy/scheduling", "deploy/simulated-stores", "deploy/samples", "deploy/sample-fences", "deploy/races", "deploy/demo-console",
	"deploy/overlays/kind", "deploy/overlays/mtls", "deploy/overlays/production/service-resources.yaml", "deploy/components/cert-manager/services.yaml",
	"docs/reference/tso.md", "docs/reference/scheduling.md", "docs/start/walkthrough.md",
	"docs/design/races.md", "docs/start/console.png", "docs/performance.md",
	".github/workflows/e2e.yml",
	"tools/cmd/remove-samples", "tools/internal/samples",
}

// isRemoved reports whether a path is in paths, or below one of them.
func isRemoved(path string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return path == p || strings.HasPrefix(path, p+"/") })
}

// Remove deletes the samples from the checkout at dir, and edits the files that refer to them. If
// any path to be deleted has uncommitted changes, Remove fails and changes nothing.
func Remove(ctx context.Context, dir string) error {
	status := exec.CommandContext(ctx, "git", append([]string{"status", "--porcelain", "--"}, paths...)...) //nolint:gosec // The paths are constants.
	status.Dir = dir
	if uncommitted, err := status.CombinedOutput(); err != nil {
		return fmt.Errorf("git status: %w: %s", err, uncommitted)
	} else if len(uncommitted) > 0 {
		return fmt.Errorf("these changes would be lost, so commit them first:\n%s", uncommitted)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	edited, err := planEdits(root.FS())
	if err != nil {
		return err
	}
	for name, text := range edited {
		if err := root.WriteFile(name, []byte(text), fs.ModePerm); err != nil { // The file exists, and keeps its mode.
			return err
		}
	}
	for _, path := range paths {
		if err := root.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
