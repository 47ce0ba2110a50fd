package image

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// A Set says which images to make.
type Set struct {
	// Folders hold the programs. Each has the programs of one architecture, and no other files.
	Folders []string
	// Output is the folder that gets ARCH/PROGRAM.tar for each image, in the format of "docker
	// save".
	Output string
	// An image is named Registry/PROGRAM:Tag.
	Registry, Tag string
	// Push sends the images to the registry, with Docker's credentials.
	Push bool
}

// Build writes the images, and pushes them if Push is set. For each program it prints the digest of
// the multi-architecture index, which is what a push publishes.
func (s Set) Build(ctx context.Context, report io.Writer) error {
	indexes := map[name.Tag]v1.ImageIndex{}
	for _, folder := range s.Folders {
		images, err := s.packFolder(folder)
		if err != nil {
			return err
		}
		for tag, image := range images {
			config, err := image.ConfigFile()
			if err != nil {
				return err
			}
			dir := filepath.Join(s.Output, config.Architecture)
			if err := os.MkdirAll(dir, 0o750); err != nil {
				return err
			}
			if err := tarball.WriteToFile(filepath.Join(dir, path.Base(tag.RepositoryStr())+".tar"), tag, image); err != nil {
				return err
			}
			indexes[tag] = mutate.AppendManifests(cmp.Or(indexes[tag], v1.ImageIndex(empty.Index)),
				mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
		}
	}
	for _, tag := range slices.SortedFunc(maps.Keys(indexes), func(a, b name.Tag) int { return cmp.Compare(a.String(), b.String()) }) {
		digest, err := indexes[tag].Digest()
		if err == nil && s.Push {
			err = remote.WriteIndex(tag, indexes[tag], remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
		}
		if err != nil {
			return fmt.Errorf("%v: %w", tag, err)
		}
		fmt.Fprintf(report, "%v@%v\n", tag, digest)
	}
	return nil
}

func (s Set) packFolder(folder string) (map[name.Tag]v1.Image, error) {
	programs, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	programs = slices.DeleteFunc(programs, func(p os.DirEntry) bool { return p.Name()[0] == '.' })
	if len(programs) == 0 {
		return nil, fmt.Errorf("%s has no programs", folder)
	}
	images := map[name.Tag]v1.Image{}
	for _, program := range programs {
		tag, err := name.NewTag(s.Registry+"/"+program.Name()+":"+s.Tag, name.StrictValidation)
		if err != nil {
			return nil, fmt.Errorf("--registry, --tag: %w", err)
		}
		if images[tag], err = Pack(filepath.Join(folder, program.Name())); err != nil {
			return nil, err
		}
	}
	return images, nil
}
