package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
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
	// Taken, unless it is zero, replaces the backup's own date.
	Taken  time.Time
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

// stagingFolder is where a restore prepares etcd's "member" folder. It is in the data directory, because
// that may be a mount point.
const stagingFolder = ".tenure-restoring"

// CheckFinished refuses a directory without data in which a restore has begun. A new cluster there would repeat tokens.
func CheckFinished(dataDir string) error {
	if IsFolder(filepath.Join(dataDir, stagingFolder)) && !IsFolder(filepath.Join(dataDir, "member")) {
		return refuse(`a restore into %s has not finished: run "tenure restore" again, or delete %s in it`, dataDir, stagingFolder)
	}
	return nil
}

// lock keeps other restores out of a directory, which it creates, until the file is closed.
func lock(dataDir string) (*os.File, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(dataDir) //nolint:gosec // The user's own folder.
	// Go on if the file system has no locks.
	if err == nil && errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil, errors.Join(refuse("another restore into %s is running", dataDir), dir.Close())
	}
	return dir, err
}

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
	revisionAsTime, err := skip.past(time.UnixMicro(from.Revision))
	if err != nil {
		return Restored{}, err
	}
	dir, err := lock(to.DataDir)
	if err != nil {
		return Restored{}, err
	}
	defer dir.Close()
	staging, revision := filepath.Join(to.DataDir, stagingFolder), revisionAsTime.UnixMicro()
	if err := os.RemoveAll(staging); err != nil { // A restore that was killed has left it.
		return Restored{}, err
	}
	defer os.RemoveAll(staging)

	err = snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath: from.Path, Name: to.Name, OutputDataDir: staging, PeerURLs: to.PeerURLs,
		InitialCluster: to.Name + "=" + strings.Join(to.PeerURLs, ","+to.Name+"="),
		// A new cluster id makes the lost cluster's members strangers to this one.
		InitialClusterToken: rand.Text(),
		// Marking it compacted makes each watch that was open read its keys again.
		RevisionBump: uint64(revision - from.Revision), MarkCompacted: true,
	})
	if err != nil {
		return Restored{}, fmt.Errorf("restore %s: %w", from.Path, err)
	}

	// Edit the keys only now. Each edit then has a revision that no holder, and no late request, can know.
	member := filepath.Join(staging, "member")
	dbPath := filepath.Join(member, "snap", "db")
	db, restored := openDatabase(dbPath), Restored{From: from, DataDir: to.DataDir}
	restored.Leases, restored.Terms, err = db.endHolders(ctx, to.Logger)
	err = errors.Join(err, db.raiseTimestampBounds(ctx, to, skip))
	restored.Revision = db.Rev()
	if err := errors.Join(err, db.raiseRaftIndex(member, uint64(revision)), db.close(), removeDate(dbPath)); err != nil || ctx.Err() != nil {
		return Restored{}, cmp.Or(context.Cause(ctx), err)
	}
	// This fails if the directory has got a member meanwhile.
	if err := os.Rename(member, filepath.Join(to.DataDir, "member")); err != nil {
		return Restored{}, err
	}
	return restored, dir.Sync()
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name != "lost+found" && name != stagingFolder {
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
