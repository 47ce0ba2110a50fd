package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
)

// A Target is the one member of the cluster that a restore makes.
type Target struct {
	Name, DataDir string
	PeerURLs      []string
	// Prefix is the root of the services' keys.
	Prefix string
	// Margin is how far ahead of this machine's clock a timestamp, or another machine's clock, may have been.
	Margin time.Duration
	Logger *slog.Logger
}

// Restored describes a new data directory.
type Restored struct {
	From     File   `json:"from"`
	DataDir  string `json:"data_dir"`
	Revision int64  `json:"revision"`
	// These count what was ended.
	Leases int `json:"leases"`
	Terms  int `json:"terms_and_shards"`
}

// stagingPrefix begins the name of the folder in which a restore prepares etcd's "member" folder. It is in
// the data directory, because that may be a mount point.
const stagingPrefix = ".tenure-restoring-"

// Restore makes a data directory from the backup at path, or from the newest in it if it is a folder.
func Restore(ctx context.Context, path string, to Target) (Restored, error) {
	if err := checkEmpty(to.DataDir); err != nil {
		return Restored{}, err
	}
	from, err := find(path)
	if err != nil {
		return Restored{}, err
	}
	skip, err := to.skipFor(ctx, from)
	if err != nil {
		return Restored{}, err
	}
	if err := os.MkdirAll(to.DataDir, 0o700); err != nil {
		return Restored{}, err
	}
	staging, err := os.MkdirTemp(to.DataDir, stagingPrefix)
	if err != nil {
		return Restored{}, err
	}
	defer os.RemoveAll(staging)

	revision := skip.past(time.UnixMicro(from.Revision)).UnixMicro()
	err = snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath: from.Path, Name: to.Name, OutputDataDir: staging, PeerURLs: to.PeerURLs,
		InitialCluster: to.Name + "=" + strings.Join(to.PeerURLs, ","+to.Name+"="),
		// A new cluster id makes the lost cluster's members strangers to this one.
		InitialClusterToken: rand.Text(),
		// Marking it compacted makes each watch that was open read its keys again.
		RevisionBump: uint64(revision - from.Revision), MarkCompacted: true, //nolint:gosec // It is positive.
	})
	if err != nil {
		return Restored{}, fmt.Errorf("restore %s: %w", from.Path, err)
	}

	// Edit the keys only now. Each edit then has a revision that no holder, and no late request, can know.
	dbPath := filepath.Join(staging, "member", "snap", "db")
	db, restored := openDatabase(dbPath), Restored{From: from, DataDir: to.DataDir}
	restored.Leases, restored.Terms, err = db.endHolders(ctx)
	err = errors.Join(err, db.raiseTimestampBounds(ctx, to, skip))
	restored.Revision = db.Rev()
	if err := errors.Join(err, db.close(), removeDate(dbPath), context.Cause(ctx)); err != nil {
		return Restored{}, err
	}
	// This fails if the directory has got a member meanwhile.
	if err := os.Rename(filepath.Join(staging, "member"), filepath.Join(to.DataDir, "member")); err != nil {
		return Restored{}, err
	}
	return restored, syncDir(to.DataDir)
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name != "lost+found" && !strings.HasPrefix(name, stagingPrefix) {
			return refuse("%s is not empty: it has %q, and a restore never replaces data", dir, name)
		}
	}
	return err
}

func find(path string) (File, error) {
	if !IsFolder(path) {
		return inspect(path)
	}
	paths, err := list(path)
	if err != nil {
		return File{}, err
	}
	if len(paths) == 0 {
		return File{}, refuse("the folder %s has no backup with a name like %s", path, nameLayout)
	}
	return inspect(paths[len(paths)-1])
}

// A skip moves a counter past any value that it can have reached since a backup. It suits a counter that
// is read as a time, and that gains no more than the time that passes, except to catch up with a clock.
type skip struct {
	horizon time.Time     // no clock has reached this
	age     time.Duration // of the backup, at most
}

// past returns the value for a counter that was at saved when the backup was taken.
func (s skip) past(saved time.Time) time.Time {
	// The second is for a counter that was ahead of every clock. It can gain a little in a burst.
	if ahead := saved.Add(s.age + time.Second); ahead.After(s.horizon) {
		return ahead
	}
	return s.horizon
}

func (t Target) skipFor(ctx context.Context, from File) (skip, error) {
	now, taken := time.Now(), from.Taken
	if taken.IsZero() {
		info, err := os.Stat(from.Path)
		if err != nil {
			return skip{}, err
		}
		taken = info.ModTime().Add(-t.Margin)
		t.Logger.WarnContext(ctx, "the snapshot does not say when it was taken; using the file's time, less --margin", "taken", taken)
	}
	if taken.After(now.Add(t.Margin)) {
		return skip{}, refuse("%s was taken at %s, but this machine's clock says %s: correct the clock, or widen --margin",
			from.Path, taken.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	t.Logger.InfoContext(ctx, "restoring; assuming that no timestamp or clock was more than --margin ahead of this machine's clock",
		"file", from.Path, "age", now.Sub(taken).Round(time.Second), "margin", t.Margin)
	return skip{horizon: now.Add(t.Margin), age: max(now.Sub(taken), 0)}, nil
}
