package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// A Source is the etcd to back up.
type Source struct {
	Etcd etcdflags.Config
	// Stale accepts a member that cannot show that it is up to date, as when there is no quorum.
	Stale  bool
	Logger *slog.Logger
}

// Save writes a backup to path, or to a new file in it if it is a folder.
func Save(ctx context.Context, source Source, path string) (File, error) {
	// Read the clock first: a backup that seems older than it is only makes a restore skip more.
	taken := time.Now()
	if IsFolder(path) {
		path = filepath.Join(path, taken.UTC().Format(nameLayout))
	}
	exists := refuse("%s exists, and a backup never replaces a file", path)
	if _, err := os.Lstat(path); err == nil {
		return File{}, exists
	}
	removeAbandoned(filepath.Dir(path))
	partial, err := os.CreateTemp(filepath.Dir(path), partialPrefix)
	if err != nil {
		return File{}, fmt.Errorf("write %s: %w", path, err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := source.download(ctx, partial); err != nil {
		return File{}, err
	}
	if err := addDate(partial, taken); err != nil {
		return File{}, err
	}
	saved, err := inspect(partial.Name())
	if err != nil {
		return File{}, err
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile. Not every file system has links.
	if err = os.Link(partial.Name(), path); errors.Is(err, fs.ErrExist) {
		return File{}, exists
	} else if err != nil {
		err = os.Rename(partial.Name(), path)
	}
	saved.Path = path
	return saved, errors.Join(err, syncDir(filepath.Dir(path)))
}

// download copies a snapshot from the first member that is ready, and from the next if that fails.
func (s Source) download(ctx context.Context, to *os.File) (err error) {
	type member struct {
		endpoint string
		client   *clientv3.Client
		err      error
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	endpoints := s.Etcd.WithDefaults().Endpoints
	members := make(chan member, len(endpoints))
	for _, endpoint := range endpoints {
		tasks.Go(func() {
			client, err := s.connect(ctx, endpoint)
			members <- member{endpoint, client, err}
			if client != nil {
				<-ctx.Done()
				_ = client.Close()
			}
		})
	}
	for range endpoints {
		m := <-members
		if m.err == nil {
			s.Logger.InfoContext(ctx, "saving a snapshot", "endpoint", m.endpoint)
			if m.err = copySnapshot(ctx, m.client, to); m.err == nil {
				return nil
			}
			m.err = fmt.Errorf("save a snapshot of %s: %w", m.endpoint, m.err)
			s.Logger.WarnContext(ctx, "that member failed", "error", m.err)
		}
		err = errors.Join(err, m.err)
	}
	return err
}

// connect returns a client of one member. etcd takes a snapshot from the member's own data, even if that member
// has been cut off for days. So connect first makes a read that the member answers only once it has caught up.
func (s Source) connect(ctx context.Context, endpoint string) (*clientv3.Client, error) {
	s.Etcd.Endpoints = []string{endpoint}
	client, err := s.Etcd.Dial(ctx)
	if err != nil || s.Stale {
		return client, err
	}
	// Allow for an election of etcd's leader, during which a read waits.
	ctx, cancel := context.WithTimeout(ctx, s.Etcd.WithDefaults().DialTimeout+5*time.Second)
	defer cancel()
	if _, err = client.Get(ctx, s.Etcd.Under(""), clientv3.WithCountOnly()); etcdflags.Unreachable(err) {
		err = fmt.Errorf("%s cannot show that it is up to date (--stale saves what it has regardless): %w", endpoint, err)
	}
	return client, err
}

func copySnapshot(ctx context.Context, client *clientv3.Client, to *os.File) error {
	resp, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return err
	}
	defer resp.Snapshot.Close()
	size, err := io.Copy(io.NewOffsetWriter(to, 0), resp.Snapshot)
	return errors.Join(err, to.Truncate(size))
}
