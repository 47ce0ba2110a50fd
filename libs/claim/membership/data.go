package membership

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// A stage is how far the join that made a data directory has come.
type stage string

const (
	learner   stage = "learner"
	promoting stage = "promoting" // written before the first request to promote
	voter     stage = "voter"
)

const (
	noteFile    = "tenure.json"
	noteVersion = 1
)

// A note is the file in the data directory in which a join records its member's id and its stage.
type note struct {
	Version int   `json:"v"`
	Member  ID    `json:"member"`
	Stage   stage `json:"stage"`
}

// data is what a data directory holds.
type data struct {
	cluster, member ID // from etcd's log; zero if there is none
	note            note
}

func (d data) present() bool { return d.member != 0 }

// unfinished reports whether a join began in this directory and did not complete.
func (d data) unfinished() bool { return d.note.Member != 0 && d.note.Stage != voter }

// HasData reports whether etcd would restart from dir.
func HasData(dir string) (bool, error) {
	d, err := readData(dir)
	return d.present(), err
}

func readData(dir string) (d data, err error) {
	path := filepath.Join(dir, noteFile)
	switch text, err := os.ReadFile(path); { //nolint:gosec // The user's own folder.
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return d, err
	case json.Unmarshal(text, &d.note) != nil || d.note.Version != noteVersion:
		return d, refuse("%s is damaged or from a newer release", path)
	}

	segments, err := memberFiles(dir, "wal")
	if len(segments) == 0 {
		return d, err
	}
	if d.cluster, d.member, err = readIdentity(segments[0]); err != nil {
		return d, refuse("cannot tell whose log %s is: %v", segments[0], err)
	}
	return d, nil
}

// writeNote replaces the note, durably and atomically.
func writeNote(dir string, member ID, s stage) error {
	text, err := json.Marshal(note{noteVersion, member, s})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, noteFile), text, 0o600)
}

// setAside renames etcd's "member" folder, and returns its new path. It does not rename dir itself,
// which may be a mount point.
func setAside(dir string, member ID) (string, error) {
	aside := filepath.Join(dir, fmt.Sprintf("member.abandoned-%v", member))
	return aside, os.Rename(filepath.Join(dir, "member"), aside)
}
