// Package demo has the steps and the output of tenure-demo: it starts the platform, locally or on
// kind, applies faults to it and runs the races.
package demo

import (
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/demo/live"
	"github.com/tenure/tenure/e2e/harness"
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
		p.tso = b.StartService("tso", 3)
		return "3 processes; the primary is " + p.tso.Primary().Name
	})
	step("scheduling", func() string {
		settings, world := live.Storage()
		p.storage = b.StartStorage(2, settings, world)
		return fmt.Sprintf("2 processes; %d regions on %d simulated stores in %d zones", world.Regions, world.Stores, world.Zones)
	})
	return p
}
