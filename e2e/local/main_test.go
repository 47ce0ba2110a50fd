package local_test

import (
	"cmp"
	"context"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

var (
	programs lab.Programs
	// stockEtcd is the path of an unmodified etcd. TENURE_ETCD names another version.
	stockEtcd string
)

func TestMain(m *testing.M) {
	// The last is etcd's own main package, which builds as "server".
	built, remove, err := lab.Build(context.Background(), "./services/cmd/...", "./tools/cmd/tenure", "./e2e/cmd/tenure-demo", "go.etcd.io/etcd/server/v3")
	if err != nil {
		log.Panic(err)
	}
	defer remove()
	programs, stockEtcd = built, cmp.Or(os.Getenv("TENURE_ETCD"), filepath.Join(string(built), "server"))
	m.Run()
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func newLab(t *testing.T, cfg claimtest.Config) (context.Context, *lab.Lab) {
	t.Helper()
	ctx := testContext(t)
	l, err := lab.New(ctx, programs, cfg)
	ok(t, err)
	closeLater(t, l)
	return ctx, l
}

func closeLater(t *testing.T, l *lab.Lab) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.Logs())
		}
		ok(t, l.Close())
	})
}

func newClient(t *testing.T, cfg tso.Config) *tso.Client {
	t.Helper()
	client, err := tso.New(cfg)
	ok(t, err)
	t.Cleanup(client.Close)
	return client
}

// paced makes up for the race detector, which slows the servers.
func paced(source load.Source) load.Source { return load.Paced(source, 2*time.Millisecond) }
