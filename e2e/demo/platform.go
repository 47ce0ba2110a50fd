// Package demo has the steps and the output of tenure-demo: it starts the platform, locally or on
// kind, applies faults to it and runs the races.
package demo

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/schedulingpb"
)

type platform struct {
	*harness.Testbed
	nodes   harness.Nodes
	tso     *harness.Service
	storage *harness.Storage
}

// startPlatform starts etcd, both services and simulated stores.
func startPlatform(b *harness.Testbed) platform {
	defer b.Limit(2 * time.Minute)()
	p := platform{Testbed: b}
	heading("Starting the platform")
	step("etcd", func() string {
		start := time.Now()
		p.nodes = b.StartNodes(3)
		return fmt.Sprintf("3 nodes, started at once, formed a cluster in %.1fs", time.Since(start).Seconds())
	})
	step("tso", func() string {
		p.tso = b.StartService("tso", 3, "--http-addr=127.0.0.1:0")
		return "3 processes; the primary is " + p.tso.Primary().Name
	})
	step("scheduling", func() string {
		// Short timeouts, so that a repair starts within seconds.
		settings := &schedulingpb.Settings{DisconnectAfter: durationpb.New(2 * time.Second), DownAfter: durationpb.New(3 * time.Second)}
		world := simulator.Config{Stores: 6, Zones: 3, Regions: 120, Replicas: 3, CopyTicks: 4, NoticeTicks: 10}
		p.storage = b.StartStorage(2, settings, world, "--http-addr=127.0.0.1:0")
		return fmt.Sprintf("2 processes; %d regions on %d simulated stores in %d zones", world.Regions, world.Stores, world.Zones)
	})
	return p
}

// Up runs the platform until the scope's context ends.
func Up(s *harness.Scope, programs harness.Local) {
	s.Must(harness.RunTestbed(s.Ctx, programs, func(b *harness.Testbed) {
		p := startPlatform(b)
		fmt.Println()
		for _, n := range p.nodes {
			fmt.Printf("%-12s  pid %d  %s\n", n.Name, n.PID(), n.ClientURL)
		}
		for _, in := range append(p.tso.Running(), p.storage.Running()...) {
			fmt.Printf("%-12s  pid %d  gRPC %s  http://%s/metrics\n", in.Name, in.PID(), in.Address, in.HTTPAddress())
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
`, programs, strings.Join(p.Endpoints, ","), strings.Join(p.tso.Endpoints(), " "))
		<-b.Ctx.Done()
	}))
}
