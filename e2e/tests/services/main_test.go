package services_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

var (
	programs harness.Local
	// stockEtcd is the path of an unmodified etcd. Set TENURE_ETCD to test another version.
	stockEtcd string
)

const testTimeout = 2 * time.Minute

func TestMain(m *testing.M) {
	harness.RunTests(m, func(s *harness.Scope) {
		// The last package is etcd's own main package, whose binary is named "server".
		programs = harness.Build(s, "./services/cmd/...", "./tools/cmd/tenure", "./e2e/cmd/tenure-demo", "go.etcd.io/etcd/server/v3")
		stockEtcd = cmp.Or(os.Getenv("TENURE_ETCD"), filepath.Join(string(programs), "server"))
	})
}

// newTestbed returns a testbed with an embedded etcd.
func newTestbed(t *testing.T) *harness.Testbed {
	b := harness.NewTestbed(t, programs, testTimeout)
	b.StartEmbeddedEtcd(claimtest.Config{})
	return b
}

// paced leaves CPU time for the servers, which the race detector slows down.
func paced(source load.Source) load.Source { return load.Paced(source, 2*time.Millisecond) }
