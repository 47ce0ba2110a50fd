package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
)

// A backup is an ordinary etcd snapshot: a bbolt database, followed by its SHA-256. The database has
// one more bucket, which etcd ignores. It says when the snapshot was taken, because copying a file loses its time.
var (
	dateBucket = []byte("tenure")
	dateKey    = []byte("taken")
)

// ErrRefused means that nothing was changed, and that trying again will not help.
var ErrRefused = errors.New("refused")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, args...))
}

// A File describes a verified backup.
type File struct {
	Path string `json:"file"`
	// Taken is zero if another program saved the snapshot.
	Taken    time.Time `json:"taken,omitzero"`
	Revision int64     `json:"revision"`
	Keys     int       `json:"keys"`
	Bytes    int64     `json:"bytes"`
}

// inspect verifies a backup, and describes it.
func inspect(path string) (File, error) {
	// Check the sum first: bbolt can panic on a damaged database.
	size, err := verifyChecksum(path)
	if err != nil {
		return File{}, err
	}
	status, err := snapshot.NewV3(zap.NewNop()).Status(path)
	if err != nil {
		return File{}, refuse("%s is damaged: %w", path, err)
	}
	file := File{Path: path, Revision: status.Revision, Keys: status.TotalKey, Bytes: size}
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	if err != nil {
		return File{}, err
	}
	defer db.Close()
	err = db.View(func(tx *bolt.Tx) error {
		if bucket := tx.Bucket(dateBucket); bucket != nil {
			return file.Taken.UnmarshalText(bucket.Get(dateKey))
		}
		return nil
	})
	return file, err
}

// verifyChecksum returns the size of the file.
func verifyChecksum(path string) (int64, error) {
	file, err := os.Open(path) //nolint:gosec // The user's own file.
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size()%512 != sha256.Size || info.Size() == sha256.Size {
		return 0, refuse("%s is cut short, or is not a snapshot of etcd: it does not end in a checksum", path)
	}
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, info.Size()-sha256.Size); err != nil {
		return 0, err
	}
	stored, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(stored, sum.Sum(nil)) {
		err = refuse("%s is damaged: its checksum does not match", path)
	}
	return info.Size(), err
}

// addDate writes the time into a snapshot, and gives it a new checksum. It verifies the old one first.
func addDate(file *os.File, taken time.Time) error {
	size, err := verifyChecksum(file.Name())
	if err != nil {
		return err
	}
	if err := file.Truncate(size - sha256.Size); err != nil {
		return err
	}
	db, err := bolt.Open(file.Name(), 0, &bolt.Options{NoFreelistSync: true})
	if err != nil {
		return err
	}
	err = errors.Join(db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(dateBucket)
		if err != nil {
			return err
		}
		return bucket.Put(dateKey, []byte(taken.UTC().Format(time.RFC3339Nano)))
	}), db.View(func(tx *bolt.Tx) error {
		size = tx.Size() // bbolt has grown the file by more than it uses.
		return nil
	}), db.Close())
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	_, err = file.WriteAt(sum.Sum(nil), size)
	return errors.Join(err, file.Truncate(size+sha256.Size), file.Sync())
}

// removeDate keeps a later snapshot of a restored database from seeming as old as the backup.
func removeDate(path string) error {
	db, err := bolt.Open(path, 0, &bolt.Options{NoFreelistSync: true})
	if err != nil {
		return err
	}
	return errors.Join(db.Update(func(tx *bolt.Tx) error {
		if tx.Bucket(dateBucket) == nil {
			return nil
		}
		return tx.DeleteBucket(dateBucket)
	}), db.Close())
}

// syncDir makes the names in a directory durable.
func syncDir(path string) error {
	dir, err := os.Open(path) //nolint:gosec // The user's own folder.
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
