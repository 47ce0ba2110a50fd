// Package newservice adds a service to a checkout by copying services/example under another name.
package newservice

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/tenure/tenure/tools/internal/rename"
)

const (
	exampleDir  = "services/example"
	examplePort = "3579"
	kindOverlay = "deploy/overlays/kind/kustomization.yaml"
)

// Add writes the service's package, program and manifests into the checkout at dir, and lists the
// manifests in the kind overlay. It returns the files that it wrote, and writes none if it refuses
// the name. It does not copy generated protobuf code: "make generate" creates that.
func Add(dir, name string) (written []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	n, err := namesFor(root.FS(), name)
	if err != nil {
		return nil, err
	}
	files, err := planFiles(root.FS(), n)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if err := root.MkdirAll(path.Dir(f.path), 0o755); err != nil {
			return written, err
		}
		if err := root.WriteFile(f.path, f.text, 0o644); err != nil {
			return written, err
		}
		written = append(written, f.path)
	}
	return written, nil
}

type file struct {
	path string
	text []byte
}

// planFiles returns every file to write.
func planFiles(tree fs.FS, n names) (files []file, err error) {
	port, err := nextDefaultPort(tree)
	if err != nil {
		return nil, err
	}
	project, err := rename.Current(tree)
	if err != nil {
		return nil, err
	}
	// At each position, the first pattern that matches wins. The module path and the API group map to
	// themselves, so that the later patterns do not change them.
	textReplacer := strings.NewReplacer(
		project.Module, project.Module, project.Group, project.Group,
		"example", n.goPackage, "sequencepb", n.goPackage+"pb", "sequence", n.service, "Sequence", n.goType,
		examplePort, strconv.Itoa(port),
	)
	pathReplacer := strings.NewReplacer(
		exampleDir+"/cmd/sequence", "services/cmd/"+n.service,
		exampleDir+"/deploy", "deploy/"+n.service,
		exampleDir, "services/"+n.goPackage,
		"sequence.yaml", n.service+".yaml", "sequence", n.goPackage,
	)
	err = fs.WalkDir(tree, exampleDir, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(source, ".pb.go") {
			return err
		}
		text, err := fs.ReadFile(tree, source)
		if text = []byte(textReplacer.Replace(string(text))); err == nil && path.Ext(source) == ".go" {
			text, err = format.Source(text) // The imports may now sort differently.
		}
		files = append(files, file{pathReplacer.Replace(source), text})
		return err
	})
	if err != nil {
		return nil, err
	}

	overlay, err := fs.ReadFile(tree, kindOverlay)
	if errors.Is(err, fs.ErrNotExist) { // "make remove-samples" deletes the overlay.
		return files, nil
	} else if err != nil {
		return nil, err
	}
	const etcd = "  - ../../etcd\n"
	if !bytes.Contains(overlay, []byte(etcd)) {
		return nil, fmt.Errorf("%s does not list ../../etcd, which the service needs", kindOverlay)
	}
	return append(files, file{kindOverlay, bytes.Replace(overlay, []byte(etcd), []byte(etcd+"  - ../../"+n.service+"\n"), 1)}), nil
}

var defaultPort = regexp.MustCompile(`DefaultPort: +(\d{1,5})\b`)

// nextDefaultPort returns the highest default port of any existing service, plus 100.
func nextDefaultPort(tree fs.FS) (int, error) {
	sources, _ := fs.Glob(tree, "services/*/*.go") // The pattern is valid.
	highest := 0
	for _, source := range sources {
		text, err := fs.ReadFile(tree, source)
		if err != nil {
			return 0, err
		}
		if match := defaultPort.FindSubmatch(text); match != nil {
			port, _ := strconv.Atoi(string(match[1])) // The pattern matches only one to five digits.
			highest = max(highest, port)
		}
	}
	return highest + 100, nil
}
