// Package demo shows the platform and the races to a person.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/libs/api/schedulingpb"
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
		if up.tso, err = l.Start(startCtx, "tso", 3, "--http-addr=127.0.0.1:0"); err != nil {
			return "", err
		}
		primary, err := up.tso.Primary(startCtx)
		return "3 processes; the primary is " + primary.Name, err
	}); err != nil {
		return err
	}
	if err := p.step("scheduling", func() (_ string, err error) {
		// Impatient settings, so that a repair can be watched.
		settings := &schedulingpb.Settings{DisconnectAfter: durationpb.New(2 * time.Second), DownAfter: durationpb.New(3 * time.Second)}
		world := simulator.Config{Stores: 6, Zones: 3, Regions: 120, Replicas: 3, CopyTicks: 4, NoticeTicks: 10}
		up.storage, err = l.StartStorage(startCtx, 2, settings, world, "--http-addr=127.0.0.1:0")
		return fmt.Sprintf("2 processes; %d regions on %d simulated stores in %d zones", world.Regions, world.Stores, world.Zones), err
	}); err != nil {
		return err
	}
	return use(up)
}

type platform struct {
	*lab.Lab
	nodes   []*lab.Node
	tso     *lab.Service
	storage *lab.Storage
}

// Up runs the platform until ctx ends.
func Up(ctx context.Context, programs lab.Programs) error {
	return withPlatform(ctx, programs, newProgress(), func(up platform) error {
		fmt.Println()
		for _, n := range up.nodes {
			fmt.Printf("%-12s  pid %d  %s\n", n.Name, n.PID(), n.ClientURL)
		}
		for _, in := range append(up.tso.Running(), up.storage.Running()...) {
			http, err := in.AwaitValue(ctx, "http_addr")
			if err != nil {
				return err
			}
			fmt.Printf("%-12s  pid %d  gRPC %s  http://%s/metrics\n", in.Name, in.PID(), in.Address, http)
		}
		fmt.Printf(`
In another terminal:

  export PATH=%q:$PATH ETCDCTL_ENDPOINTS=%s
  tenure status
  tenure ts get
  tenure transfer tso
  tenure stores
  tenure drain 4 --wait
  tenure moves
  tenure-demo load %s

Ctrl-C stops the platform and removes its data.
`, programs, strings.Join(up.Endpoints, ","), strings.Join(up.tso.Endpoints(), " "))
		<-ctx.Done()
		return nil
	})
}
