// Package image packs a static program into a container image that has nothing else.
// The same program always gives the same image.
package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is numeric, because Kubernetes' runAsNonRoot cannot verify a user name.
const user = "65532:65532"

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// Pack returns an image that runs the program at path, as /NAME.
func Pack(path string) (v1.Image, error) {
	program, err := os.ReadFile(path) //nolint:gosec // The user names it.
	if err != nil {
		return nil, err
	}
	architecture, err := architectureOf(program)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	name := filepath.Base(path)
	layer, err := layerOf(name, program)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + name}, Env: environment(name), User: user},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

// environment returns the variables that a program's image sets.
func environment(program string) []string {
	env := []string{"PATH=/"} // so that "kubectl exec POD -- tenure status" finds the program
	if program == "tenure-demo" {
		// The demo links envtest, which panics at start-up unless it can create a cache directory.
		// /dev/shm is the only writable directory in a container with a read-only root.
		env = append(env, "XDG_CACHE_HOME=/dev/shm")
	}
	return env
}

func architectureOf(program []byte) (architecture string, err error) {
	file, err := elf.NewFile(bytes.NewReader(program))
	switch {
	case err != nil:
		return "", fmt.Errorf("not a Linux program: %w", err)
	case slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return "", errors.New("it needs a dynamic loader, which the image lacks: build it with CGO_ENABLED=0")
	case architectures[file.Machine] == "":
		return "", fmt.Errorf("it is for %v, and not amd64 or arm64", file.Machine)
	default:
		return architectures[file.Machine], nil
	}
}

func layerOf(name string, program []byte) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o555, Size: int64(len(program))}); err != nil {
		return nil, err
	}
	if _, err := w.Write(program); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching, tarball.WithMediaType(types.OCILayer))
}
