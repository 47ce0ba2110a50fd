package membership

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// This file reads etcd's write-ahead log and Raft snapshots, whose formats have not changed since
// etcd 3.4 in the fields used here. Importing etcd's own reader would link the etcd server.

// The types of a walpb.Record, a raftpb.Entry and a raftpb.ConfChange.
const (
	metadataRecord, entryRecord, snapshotRecord = 1, 2, 5
	confChangeEntry                             = 1
	addVoter, updateMember, addLearner          = 0, 2, 3
)

// A message is an encoded protobuf message.
type message []byte

// values yields the encoded value of each field with the wanted field number.
func (m message) values(wanted protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := m; ; {
			number, _, n := protowire.ConsumeField(rest)
			if n < 0 || (number == wanted && !yield(rest[protowire.SizeTag(number):n])) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (m message) number(field protowire.Number) (n uint64) {
	for value := range m.values(field) {
		n, _ = protowire.ConsumeVarint(value)
	}
	return n
}

func (m message) inner(field protowire.Number) (inner message) {
	for value := range m.values(field) {
		inner, _ = protowire.ConsumeBytes(value)
	}
	return inner
}

// lists reports whether a repeated field has id among its values.
func (m message) lists(field protowire.Number, id ID) bool {
	for value := range m.values(field) {
		if n, _ := protowire.ConsumeVarint(value); ID(n) == id {
			return true
		}
	}
	return false
}

// memberFiles returns the paths of one kind of etcd's files, "wal" or "snap", oldest first.
func memberFiles(dataDir, kind string) (paths []string, err error) {
	dir := filepath.Join(dataDir, "member", kind)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), "."+kind) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths, nil
}

// readRecords calls visit with each record of a log segment, until that returns false. The
// segment ends at its first incomplete record, since etcd may be writing it.
func readRecords(path string, visit func(kind uint64, body message) bool) error {
	file, err := os.Open(path) //nolint:gosec // The user's own folder.
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	for reader := bufio.NewReader(file); err == nil; {
		// The low 56 bits are the length, and bits 56 to 58 are the length of the padding.
		var frame uint64
		err = binary.Read(reader, binary.LittleEndian, &frame)
		length := frame & (1<<56 - 1)
		if length == 0 || length > uint64(info.Size()) {
			break
		}
		record := make(message, length+frame>>56&7)
		if _, err = io.ReadFull(reader, record); err == nil && !visit(record[:length].number(1), record[:length].inner(3)) {
			break
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// readIdentity reads the second record of a log segment, which names its member and cluster.
func readIdentity(path string) (cluster, member ID, err error) {
	records := 0
	err = readRecords(path, func(kind uint64, body message) bool {
		if kind == metadataRecord {
			member, cluster = ID(body.number(1)), ID(body.number(2))
		}
		records++
		return records < 2
	})
	if err == nil && member == 0 {
		err = errors.New("it does not begin with the metadata record of an etcd log")
	}
	return cluster, member, err
}

// A role is a member's place in Raft's own configuration, which no API of etcd shows.
type role int

const (
	roleUnknown role = iota
	roleLearner
	roleVoter
)

// A change is a log entry that adds, updates or promotes the member.
type change struct{ index, kind uint64 }

// roleAfter returns the member's role after changes, given r, its role in the newest snapshot.
func roleAfter(r role, changes []change) role {
	updated := false
	for _, c := range changes {
		switch {
		case r == roleVoter:
		case c.kind == addLearner:
			r = roleLearner
		case c.kind == updateMember:
			updated = true
		case c.kind == addVoter && updated:
			// If the update dropped the learner's flag, etcd logged this promotion and then rejected it.
			return roleUnknown
		case c.kind == addVoter:
			r = roleVoter
		}
	}
	return r
}

// readRole returns the member's role according to its own snapshot and log, which may lag behind
// the cluster.
func readRole(dataDir string, id ID) (role, error) {
	var (
		snapshot role
		changes  []change
	)
	// A voter never becomes a learner again, so the order of the snapshots does not matter.
	seeConfState := func(state message) {
		if state.lists(1, id) {
			snapshot = roleVoter
		} else if state.lists(2, id) {
			snapshot = max(snapshot, roleLearner)
		}
	}
	visit := func(kind uint64, body message) bool {
		switch kind {
		case snapshotRecord:
			seeConfState(body.inner(3))
		case entryRecord:
			// An entry replaces those that an earlier leader had put at its index and beyond.
			index := body.number(3)
			changes = slices.DeleteFunc(changes, func(c change) bool { return c.index >= index })
			if body.number(1) == confChangeEntry && ID(body.inner(4).number(3)) == id {
				changes = append(changes, change{index, body.inner(4).number(2)})
			}
		}
		return snapshot != roleVoter
	}

	// etcd 3.4 keeps a snapshot's configuration only in the snapshot's own file.
	readSnapshot := func() error {
		snapshots, err := memberFiles(dataDir, "snap")
		if len(snapshots) > 0 {
			var file message
			file, err = os.ReadFile(snapshots[len(snapshots)-1])
			seeConfState(file.inner(2).inner(2).inner(1)) // the data, its metadata, and its ConfState
		}
		return err
	}

	// If the snapshot shows a voter, skip the log, which can have hundreds of megabytes.
	if err := readSnapshot(); err != nil || snapshot == roleVoter {
		return snapshot, err
	}
	segments, err := memberFiles(dataDir, "wal")
	if err != nil {
		return roleUnknown, err
	}
	for _, path := range segments {
		if err := readRecords(path, visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return roleUnknown, err
		}
	}
	// A newer snapshot covers any segment that etcd has deleted meanwhile.
	err = readSnapshot()
	return roleAfter(snapshot, changes), err
}
