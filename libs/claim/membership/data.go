package membership

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"google.golang.org/protobuf/encoding/protowire"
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

// A note is the join's own file in the data directory.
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

// unfinished reports whether the last join in this folder was not seen through.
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

	logDir := filepath.Join(dir, "member", "wal")
	files, err := os.ReadDir(logDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return d, err
	}
	if i := slices.IndexFunc(files, func(f fs.DirEntry) bool { return strings.HasSuffix(f.Name(), ".wal") }); i >= 0 {
		path := filepath.Join(logDir, files[i].Name())
		if d.cluster, d.member, err = readIdentity(path); err != nil {
			return d, refuse("cannot tell whose log %s is: %v", path, err)
		}
	}
	return d, nil
}

// readIdentity reads the second record of a log segment, which has named its
// member and cluster since etcd 2. etcd's own reader would link the server.
func readIdentity(path string) (cluster, member ID, err error) {
	file, err := os.Open(path) //nolint:gosec // The user's own folder.
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	var record []byte
	for range 2 {
		// The low 56 bits are the length, and bits 56 to 58 that of the padding.
		var frame uint64
		if err := binary.Read(file, binary.LittleEndian, &frame); err != nil {
			return 0, 0, err
		}
		length := frame & (1<<56 - 1)
		if length > 1<<10 {
			return 0, 0, errors.New("it does not start as a log does")
		}
		record = make([]byte, length+frame>>56&7)
		if _, err := io.ReadFull(file, record); err != nil {
			return 0, 0, err
		}
		record = record[:length]
	}
	metadata, _ := protowire.ConsumeBytes(field(record, 3))
	memberID, _ := protowire.ConsumeVarint(field(metadata, 1))
	clusterID, _ := protowire.ConsumeVarint(field(metadata, 2))
	if memberID == 0 {
		return 0, 0, errors.New("it names no member")
	}
	return ID(clusterID), ID(memberID), nil
}

// field returns a protobuf message from the value of the wanted field onwards.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, _, n := protowire.ConsumeField(message)
		if n < 0 {
			return nil
		}
		if number == wanted {
			return message[protowire.SizeTag(number):]
		}
		message = message[n:]
	}
}

// writeNote replaces the note, durably and in one step.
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

// setAside renames etcd's folder inside dir, which may be a mount point.
func setAside(dir string, member ID) (string, error) {
	aside := filepath.Join(dir, fmt.Sprintf("member.abandoned-%v", member))
	return aside, os.Rename(filepath.Join(dir, "member"), aside)
}
