//go:build kind

package onkind_test

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/kind"
)

var (
	keep = flag.Bool("keep", false, "reuse the cluster if there is one, and leave it")

	suite   context.Context // ends at an interrupt, so that the cluster is still deleted
	cluster *kind.Cluster
	access  kind.Access
)

func TestMain(m *testing.M) {
	flag.Parse()
	status, err := run(m)
	if err != nil {
		log.Print(err)
		status = 1
	}
	os.Exit(status)
}

func run(m *testing.M) (status int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	checkout, err := filepath.Abs("../..")
	if err != nil {
		return 0, err
	}
	suite, cluster = ctx, &kind.Cluster{Name: "tenure-e2e", Checkout: checkout}
	if !*keep {
		if err := cluster.Delete(ctx); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, cluster.Delete(context.WithoutCancel(ctx))) }()
	}
	if err = demo.Deploy(ctx, cluster); err == nil {
		access, err = cluster.Access(ctx)
	}
	if err == nil {
		err = errors.Join(cluster.WriteEnv(access), startCollector(ctx))
	}
	if err != nil {
		if cluster.Client != nil {
			save("deploy", "make e2e", log.Printf)
		}
		return 0, err
	}
	return m.Run(), nil
}
