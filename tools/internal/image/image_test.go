package image_test

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/tenure/tenure/tools/internal/image"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// program returns just the ELF headers of a program with one segment. The tests on kind run images
// of real programs.
func program(machine elf.Machine, segment elf.ProgType) []byte {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})
	return data
}

func folder(t *testing.T, programs map[string][]byte) string {
	dir := filepath.Join(t.TempDir(), "programs")
	ok(t, os.Mkdir(dir, 0o700))
	for name, content := range programs {
		ok(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func TestPushedIndexHasOneNonRootProgramForEachArchitecture(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	programs := map[string][]byte{"amd64": program(elf.EM_X86_64, elf.PT_LOAD), "arm64": program(elf.EM_AARCH64, elf.PT_LOAD)}
	set := image.Set{Registry: strings.TrimPrefix(server.URL, "http://") + "/team", Tag: "v1", Push: true, Output: t.TempDir()}
	for _, content := range programs {
		set.Folders = append(set.Folders, folder(t, map[string][]byte{"tso": content}))
	}
	var report strings.Builder
	ok(t, set.Build(t.Context(), &report))

	pushed, err := name.ParseReference(strings.TrimSpace(report.String()))
	ok(t, err)
	for architecture, want := range programs {
		pulled, err := remote.Image(pushed, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		ok(t, err)
		ok(t, validate.Image(pulled))
		config, err := pulled.ConfigFile()
		ok(t, err)
		files := tar.NewReader(mutate.Extract(pulled))
		file, err := files.Next()
		ok(t, err)
		got, err := io.ReadAll(files)
		ok(t, err)
		if _, err := files.Next(); err == nil || !bytes.Equal(got, want) || file.Mode != 0o555 ||
			config.Config.User != "65532:65532" || config.Config.Entrypoint[0] != "/"+file.Name {
			t.Errorf("%s: it has %+v with %+v", architecture, file, config.Config)
		}
	}
}

func TestSameProgramsGiveTheSameArchive(t *testing.T) {
	var archives [][]byte
	for i := range 2 {
		dir := folder(t, map[string][]byte{"tso": program(elf.EM_X86_64, elf.PT_LOAD), "tenure": program(elf.EM_X86_64, elf.PT_NOTE)})
		out := t.TempDir()
		ok(t, os.Chtimes(filepath.Join(dir, "tso"), time.Time{}, time.Unix(int64(i)*1e6, 0)))
		ok(t, image.Set{Folders: []string{dir}, Output: out, Registry: "tenure.example.com", Tag: "dev"}.Build(t.Context(), io.Discard))
		tag, err := name.NewTag("tenure.example.com/tso:dev")
		ok(t, err)
		_, err = tarball.ImageFromPath(out+"/amd64/tso.tar", &tag)
		ok(t, err)
		archive, err := os.ReadFile(out + "/amd64/tso.tar") //nolint:gosec // It is the test's own.
		ok(t, err)
		archives = append(archives, archive)
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("the archives differ")
	}
}

func TestOnlyTheDemoImageSetsACacheDirectory(t *testing.T) {
	for name, want := range map[string][]string{
		"tenure":             {"PATH=/"},
		"tso":                {"PATH=/"},
		"ownership-operator": {"PATH=/"},
		"tenure-demo":        {"PATH=/", "XDG_CACHE_HOME=/dev/shm"},
	} {
		packed, err := image.Pack(filepath.Join(folder(t, map[string][]byte{name: program(elf.EM_X86_64, elf.PT_LOAD)}), name))
		ok(t, err)
		config, err := packed.ConfigFile()
		ok(t, err)
		if got := config.Config.Env; !slices.Equal(got, want) {
			t.Errorf("the image of %s sets %q, want %q", name, got, want)
		}
	}
}

func TestProgramThatCouldNotRunInTheImageIsRefused(t *testing.T) {
	for want, content := range map[string][]byte{
		"not a Linux program": []byte("#!/bin/sh\necho a script needs a shell\n"),
		"CGO_ENABLED=0":       program(elf.EM_X86_64, elf.PT_INTERP),
		"not amd64 or arm64":  program(elf.EM_RISCV, elf.PT_LOAD),
	} {
		if _, err := image.Pack(filepath.Join(folder(t, map[string][]byte{"tso": content}), "tso")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
