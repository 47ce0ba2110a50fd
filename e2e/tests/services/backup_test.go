package services_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

type savedFile struct {
	File     string
	Revision int64
}

func (s shell) put(key, value string) (revision int64) {
	resp, err := s.Client.Put(s.Ctx, key, value)
	s.Must(err)
	return resp.Header.Revision
}

// startRestored restores a file, and makes that member the shell's whole cluster.
func (s *shell) startRestored(file string, flags ...string) {
	n := s.NewNode("restored")
	s.exits(s.tenure(append([]string{"restore", file, "--name=" + n.Name, "--data-dir=" + n.Dir, "--initial-advertise-peer-urls=" + n.PeerURL}, flags...)...), 0, "")
	s.startOnlyMember(n, harness.Running)
}

func TestRestoreRefusesADamagedFileAndNeitherCommandReplacesAnything(t *testing.T) {
	s, dir := newShell(t, claimtest.Config{}), t.TempDir()
	good, data := filepath.Join(dir, "good.db"), filepath.Join(dir, "data")
	s.exits(s.tenure("backup", good), 0, "")
	content, err := os.ReadFile(good) //nolint:gosec // It is the test's own.
	s.Must(err)
	s.exits(s.tenure("backup", good), 3, "never replaces a file")

	flipped := slices.Clone(content)
	flipped[len(flipped)/2] ^= 1
	for want, damaged := range map[string][]byte{"checksum does not match": flipped, "is cut short": content[:len(content)-100], "not a snapshot": nil} {
		path := filepath.Join(dir, "damaged.db")
		s.Must(os.WriteFile(path, damaged, 0o600))
		s.exits(s.tenure("restore", path, "--data-dir="+data), 3, want)
		_, err := os.Stat(data)
		s.Require(os.IsNotExist(err), "a refused restore left a directory")
	}
	s.exits(s.tenure("restore", good, "--data-dir="+data, "--name=a,b"), 2, "must not contain")
	// A restore that was killed leaves this folder.
	killed := s.NewNode("killed")
	killed.Dir = data
	s.Must(os.MkdirAll(filepath.Join(data, ".tenure-restoring", "member"), 0o700))
	killed.Start()
	s.exits(killed.Process, 3, "has not finished")
	s.exits(s.tenure("restore", good, "--data-dir="+data, "--initial-advertise-peer-urls=https://a:2380"), 0, "")
	s.exits(s.tenure("restore", good, "--data-dir="+data), 3, "never replaces data")
}

func TestBackupAvoidsMembersThatAreSilentOrBehind(t *testing.T) {
	s, dir := newShell(t, claimtest.Config{Members: 3}), t.TempDir()
	leader, err := s.Etcd.Leader(s.Ctx)
	s.Must(err)
	behind, other := (leader+1)%3, (leader+2)%3
	defer s.Etcd.Isolate(behind)()
	s.Client = s.Dial(s.Endpoints[leader])
	newest := s.put("precious", "data")
	defer s.Etcd.Silence(other)()
	saved := result[savedFile](s, "backup", dir)
	s.Require(saved.Revision >= newest, "the backup is at revision %d, before %d", saved.Revision, newest)

	s.useEndpoints(s.Endpoints[behind])
	s.exits(s.tenure("backup", dir, "--timeout=3s"), 4, "--stale")
	s.Require(result[savedFile](s, "backup", dir, "--stale").Revision < newest, "the member was not behind")
}

func TestFolderKeepsTheNewestBackupsAndOneOfAFullEtcdAcceptsWrites(t *testing.T) {
	s, dir := newShell(t, claimtest.Config{QuotaBytes: 4 << 20}), t.TempDir()
	own := filepath.Join(dir, "notes.txt")
	s.Must(os.WriteFile(own, nil, 0o600))
	result[savedFile](s, "backup", dir, "--keep=2")
	second := result[savedFile](s, "backup", dir, "--keep=2")
	s.put("precious", "data")
	s.Must(s.Etcd.Fill(s.Ctx))
	third := result[savedFile](s, "backup", dir, "--keep=2")
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	s.Require(slices.Equal(left, []string{own, second.File, third.File}), "the folder has %q", left)

	s.startRestored(dir)
	resp, err := s.Client.Put(s.Ctx, "precious", "more", clientv3.WithPrevKV())
	s.Must(err)
	s.Require(resp.PrevKv != nil && string(resp.PrevKv.Value) == "data", "the key was %v", resp.PrevKv)
}

func TestRestoreRaisesEachBoundByItsAgeOrToTheMargin(t *testing.T) {
	s, file := newShell(t, claimtest.Config{}), filepath.Join(t.TempDir(), "etcdctl.db")
	now := time.Now()
	ahead, err := json.Marshal(tso.At(now.Add(24 * time.Hour)))
	s.Must(err)
	s.put("/ahead/tso/bound", `{"v":1,"bound":"`+string(ahead)+`"}`)
	s.put("/tenure/tso/bound", "damaged")
	// This is what "etcdctl snapshot save" writes, so only the file's time says how old it is.
	resp, err := s.Client.SnapshotWithVersion(s.Ctx)
	s.Must(err)
	content, err := io.ReadAll(resp.Snapshot)
	s.Must(err)
	s.Must(os.WriteFile(file, content, 0o600))
	s.Must(os.Chtimes(file, now, now.Add(3*time.Hour)))
	s.exits(s.tenure("restore", file, "--data-dir="+t.TempDir()), 3, "correct the clock")
	s.Must(os.Chtimes(file, now, time.Unix(1, 0)))
	s.exits(s.tenure("restore", file, "--data-dir="+t.TempDir()), 3, "confirm or correct that date with --taken")

	s.startRestored(file, "--margin=2h", "--taken="+now.Add(-5*time.Hour).Format(time.RFC3339))
	for key, want := range map[string]time.Duration{"/ahead/tso/bound": (24 + 5) * time.Hour, "/tenure/tso/bound": 2 * time.Hour} {
		resp, err := s.Client.Get(s.Ctx, key)
		s.Must(err)
		var stored struct {
			Bound tso.Timestamp `json:"bound,string"`
		}
		s.Must(json.Unmarshal(resp.Kvs[0].Value, &stored))
		got := stored.Bound.Time().Sub(now)
		s.Require(got >= want && got < want+testTimeout, "%s is %v ahead, want %v", key, got, want)
	}
}

func TestBackupNeedsRootAndAClientThatWasLoggedInGoesOnAfterTheRestore(t *testing.T) {
	s, file := emptyShell(t), filepath.Join(t.TempDir(), "etcd.db")
	nodes := s.StartNodes(1)
	s.useEndpoints(s.Endpoints...)
	for i := range 100 { // The Raft index in a token must be one that a new cluster does not reach by itself.
		s.put("key", fmt.Sprint(i))
	}
	_, err := s.Client.UserAdd(s.Ctx, "root", "secret")
	s.Must(err)
	_, err = s.Client.UserGrantRole(s.Ctx, "root", "root")
	s.Must(err)
	_, err = s.Client.AuthEnable(s.Ctx)
	s.Must(err)
	loggedIn := s.DialConfig(etcdflags.Config{Endpoints: s.Endpoints, User: "root:secret"})
	s.exits(s.tenure("backup", file), 1, "user name is empty")
	s.exits(s.tenure("backup", file, "--user=root:secret"), 0, "")

	s.loseAndRestore(nodes, file, func() {})
	s.exits(s.tenure("holders"), 1, "user name is empty")
	ctx, cancel := context.WithTimeout(s.Ctx, 30*time.Second)
	defer cancel()
	_, err = loggedIn.Get(ctx, "key")
	s.Must(err)
}
