package membership

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func FuzzDamagedDataIsRefusedAndNeverTakenForNone(f *testing.F) {
	const record = "\x0a\x00\x00\x00\x00\x00\x00\x00\x08\x01\x10\x00\x1a\x04\x08\x05\x10\x07" // member 5 of cluster 7
	f.Add([]byte(record+record), []byte(`{"v":1,"member":"5","stage":"voter"}`))
	f.Add([]byte("\xff\x03\x00\x00\x00\x00\x00\x87"), []byte(`{"v":1}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, log, note []byte) {
		logDir := filepath.Join(dir, "member", "wal")
		if err := errors.Join(os.MkdirAll(logDir, 0o700),
			os.WriteFile(filepath.Join(logDir, "0.wal"), log, 0o600), os.WriteFile(filepath.Join(dir, noteFile), note, 0o600)); err != nil {
			t.Fatal(err)
		}
		if d, err := readData(dir); (err == nil && !d.present()) || (err != nil && !errors.Is(err, ErrRefused)) {
			t.Errorf("got %+v and %v", d, err)
		}
	})
}
