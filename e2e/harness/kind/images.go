package kind

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

// LoadImages loads the images that "make images" has built into each node, and returns their number.
func (c *Cluster) LoadImages() (int, error) {
	dir := filepath.Join(c.Checkout, "bin", "images", runtime.GOARCH)
	files, _ := fs.Glob(os.DirFS(dir), "*.tar") // The pattern is valid.
	if len(files) == 0 {
		return 0, fmt.Errorf(`%s has no images; run "make images" in a checkout`, dir)
	}
	all, err := provider().ListInternalNodes(c.Name)
	if err != nil {
		return 0, explain(err)
	}
	c.images = map[string]string{}
	for _, file := range files {
		archive, err := os.ReadFile(filepath.Join(dir, file)) //nolint:gosec // A file of the checkout.
		if err != nil {
			return 0, err
		}
		c.images[Image(strings.TrimSuffix(file, ".tar"))] = fmt.Sprintf("%.8x", sha256.Sum256(archive))
		for _, node := range all {
			if err := nodeutils.LoadImageArchive(node, bytes.NewReader(archive)); err != nil {
				return 0, fmt.Errorf("load %s: %w", file, explain(err))
			}
		}
	}
	return len(files), nil
}
