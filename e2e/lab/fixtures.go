package lab

import (
	"os"
	"path/filepath"
	"testing"
)

// EachRelease runs open on what each release has left in testdata/releases, in files with an
// extension. If $TENURE_WRITE_FIXTURE names a new release, it runs write for that instead.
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
