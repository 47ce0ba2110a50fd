// Package demo shows the platform and the races to a person.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/lab"
)

// withPlatform runs use with etcd and the services up, and takes them down again.
func withPlatform(ctx context.Context, programs lab.Programs, p progress, use func(platform) error) (err error) {
	l, err := lab.Empty(programs)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && ctx.Err() == nil {
			fmt.Fprint(os.Stderr, l.Logs())
		}
		err = errors.Join(err, l.Close())
	}()
	startCtx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()

	p.heading("Starting the platform")
	up := platform{Lab: l}
	if err := p.step("etcd", func() (_ string, err error) {
		start := time.Now()
		up.nodes, err = l.StartNodes(startCtx, 3)
		return fmt.Sprintf("3 nodes, started at once, formed a cluster in %.1fs", time.Since(start).Seconds()), err
	}); err != nil {
		return err
	}
	if err := p.step("tso", func() (_ string, err error) {
		if up.tso, err = l.StartTSO(startCtx, 3, "--http-addr=127.0.0.1:0"); err != nil {
			return "", err
		}
		primary, err := up.tso.Primary(startCtx)
		return "3 processes; the primary is " + primary.Name, err
	}); err != nil {
		return err
	}
	return use(up)
}

type platform struct {
	*lab.Lab
	nodes []*lab.Node
	tso   *lab.TSO
}

// Up runs the platform until ctx ends.
func Up(ctx context.Context, programs lab.Programs) error {
	return withPlatform(ctx, programs, newProgress(), func(up platform) error {
		fmt.Println()
		for _, n := range up.nodes {
			fmt.Printf("%-6s  pid %d  %s\n", n.Name, n.PID(), n.ClientURL)
		}
		for _, in := range up.tso.Running() {
			http, err := in.AwaitValue(ctx, "http_addr")
			if err != nil {
				return err
			}
			fmt.Printf("%-6s  pid %d  gRPC %s  http://%s/metrics\n", in.Name, in.PID(), in.Address, http)
		}
		fmt.Printf(`
In another terminal:

  export PATH=%q:$PATH ETCDCTL_ENDPOINTS=%s
  tenure status
  tenure ts get
  tenure transfer tso
  tenure-demo load %s

Ctrl-C stops the platform and removes its data.
`, programs, strings.Join(up.Endpoints, ","), strings.Join(up.tso.Endpoints(), " "))
		<-ctx.Done()
		return nil
	})
}
