package kind

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/kind/pkg/cluster/nodes"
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
		for _, node := range all {
			id, err := load(node, filepath.Join(dir, file))
			if err != nil {
				return 0, fmt.Errorf("load %s: %w", file, explain(err))
			}
			c.images[Image(strings.TrimSuffix(file, ".tar"))] = id
		}
	}
	return len(files), nil
}

func load(node nodes.Node, path string) (id string, err error) {
	archive, err := os.Open(path) //nolint:gosec // A file of the checkout.
	if err != nil {
		return "", err
	}
	defer archive.Close()
	hash := sha256.New()
	err = nodeutils.LoadImageArchive(node, io.TeeReader(archive, hash))
	return fmt.Sprintf("%.8x", hash.Sum(nil)), err
}
