package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/demo/report"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/races"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// Run breaks the platform under load, and then runs the races that need only etcd.
func Run(s *harness.Scope, programs harness.Local, reportFile string) {
	var rate report.Rate
	s.Must(harness.RunTestbed(s.Ctx, programs, func(b *harness.Testbed) {
		p := startPlatform(b)
		defer b.Limit(2 * time.Minute)()
		p.breakScheduling()
		p.breakTimestamps(&rate, harness.Handover, harness.Terminate, harness.Kill, harness.Freeze)
	}))
	localRaces(s, programs, races.OnEtcd(), reportFile, rate)
}

// breakTimestamps applies faults to the timestamp service under load, and then kills etcd's leader
// if etcd runs as processes. It samples the callers into rate until the testbed closes.
func (p platform) breakTimestamps(rate *report.Rate, faults ...harness.Fault) {
	callers := load.Against(p.Scope, p.tso.Endpoints(), 8, 0)
	p.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); p.Ctx.Err() == nil; <-tick {
			rate.Samples = append(rate.Samples, report.Sample{At: time.Now(), Count: callers.Calls()})
		}
	})
	heading("Breaking the timestamp service under load (16 callers, 2s terms)")
	step("steady state", func() string {
		perSecond, _ := measure(p.Ctx, callers)
		return fmt.Sprintf("%d timestamps a second", perSecond)
	})
	for _, fault := range faults {
		step(fault.Name, func() string {
			var gap time.Duration
			rate.MarkFault(fault.Name)
			former, next := p.tso.FailOver(fault, func() {
				gap = callers.Gap()
				measure(p.Ctx, callers) // so that the plot shows the service running again
			})
			return fmt.Sprintf("%s to %s; the slowest call took %v", former.Name, next.Name, gap.Round(time.Millisecond))
		})
	}
	if len(p.nodes) > 0 {
		step("kill -9 etcd's leader", func() string {
			leader, err := p.nodes.Leader(p.Ctx)
			p.Must(err)
			rate.MarkFault("kill -9 etcd's leader")
			p.nodes[leader].Kill()
			_, err = p.nodes.Leader(p.Ctx)
			p.Must(err)
			_, gap := measure(p.Ctx, callers)
			return fmt.Sprintf("the slowest call took %v", gap.Round(time.Millisecond))
		})
	}
	step("every answer checked", func() string {
		seen := callers.Stop()
		p.Must(seen.Err())
		return seen.String()
	})
}

// breakScheduling kills a store, and then the primary that is replacing the store's replicas.
func (p platform) breakScheduling() {
	const victim = 2
	// Count what the simulated stores hold, not what the service believes.
	count := func(match func(*pb.Region) bool) int {
		return len(slices.DeleteFunc(p.storage.Fleet.Regions(), func(r *pb.Region) bool { return !match(r) }))
	}
	onVictim := func(r *pb.Region) bool { return r.Peer(victim) != nil }
	halfDone := func(r *pb.Region) bool { return len(r.GetPeers()) != 3 }
	lost, start := count(onVictim), time.Now()

	heading("Killing a simulated store, and then the primary that repairs it")
	step(fmt.Sprint("store ", victim, " dies"), func() string {
		p.storage.Fleet.Kill(victim)
		p.Until("the repair is under way", func() bool { return count(onVictim) <= lost*3/4 && count(halfDone) > 0 })
		return fmt.Sprintf("it had %d replicas; %d are replaced after %.1fs", lost, lost-count(onVictim), time.Since(start).Seconds())
	})
	step("the primary dies", func() string {
		former := p.storage.Primary()
		former.Kill()
		unfinished := count(halfDone)
		return fmt.Sprintf("%s to %s, with %d moves half done", former.Name, p.storage.Primary(former).Name, unfinished)
	})
	step("repaired", func() string {
		p.Until("every region is repaired", func() bool { return count(onVictim) == 0 && count(halfDone) == 0 })
		return fmt.Sprintf("all %d regions have 3 live replicas after %.1fs", len(p.storage.Fleet.Regions()), time.Since(start).Seconds())
	})
}
