//go:build kind

package kind_test

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/kind"
)

var (
	keep = flag.Bool("keep", false, "reuse the cluster if there is one, and do not delete it afterwards")

	suite   context.Context // ends on an interrupt, so that the tests stop and the cluster is still deleted
	cluster *kind.Cluster
	access  kind.Access
)

func TestMain(m *testing.M) {
	flag.Parse()
	harness.RunTests(m, func(s *harness.Scope) {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		s.Defer(stop)
		suite, cluster = ctx, &kind.Cluster{Name: "tenure-e2e", Checkout: harness.Checkout(s)}
		if !*keep {
			s.Must(cluster.Delete(suite))
			s.Defer(func() { s.Must(cluster.Delete(context.WithoutCancel(suite))) })
		}
		err := harness.Run(suite, func(s *harness.Scope) {
			access = demo.Deploy(s, cluster)
			s.Must(startCollector(s.Ctx))
		})
		if err != nil && cluster.Client != nil {
			save("deploy", "make e2e", log.Printf)
		}
		s.Must(err)
	})
}
