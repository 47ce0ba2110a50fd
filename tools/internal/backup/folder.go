package backup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// nameLayout names the backups in a folder, so that they sort by age.
const nameLayout = "tenure-20060102T150405.000Z.db"

// partialPrefix begins the name of a backup that is being written, or whose writer was killed.
const partialPrefix = ".tenure-partial-"

// IsFolder reports whether path names an existing folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// list returns the backups that [Save] has named in a folder, the oldest first.
func list(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if _, err := time.Parse(nameLayout, entry.Name()); err == nil {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, err
}

// Prune deletes the oldest backups that [Save] has named in the folder of saved, until keep are left. It
// never deletes saved itself, even if a wrong clock has made it look the oldest.
func Prune(saved File, keep int) error {
	folder := filepath.Dir(saved.Path)
	paths, err := list(folder)
	for _, path := range paths[:max(len(paths)-keep, 0)] {
		if path != saved.Path {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// removeAbandoned deletes the partial files that nothing has written to for an hour. They would fill the disk.
func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder) // If the folder cannot be used, the backup says so.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), partialPrefix) && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
