package soak

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/samples/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A platform is everything that the faults are applied to, and the load on it.
type platform struct {
	*harness.Testbed
	nodes                    harness.Nodes
	workers, tso, scheduling *processGroup

	callers   *load.Load
	probe     *load.EtcdProbe
	scheduler *scheduling.Client
	fleet     *simulator.Fleet
}

func startPlatform(b *harness.Testbed) platform {
	p := platform{Testbed: b, nodes: b.StartNodes(3)}
	worker := []string{"tenure-demo", "soak-worker"}
	p.workers = startGroup(b, "worker", worker, worker)
	p.tso = startGroup(b, "tso", []string{"tso"}, []string{"tenure-demo", "soak-tso"})
	p.scheduling = startGroup(b, "scheduling", []string{"scheduling"}, []string{"scheduling"})

	p.scheduler = b.SchedulingClient(scheduling.Config{Endpoints: p.scheduling.addresses})
	world := simulator.Config{Stores: 6, Zones: 3, Regions: 60, Replicas: 3, CopyTicks: 5, NoticeTicks: 10}
	p.fleet = b.StartStores(p.scheduler, world, slog.New(slog.DiscardHandler))
	_, err := p.scheduler.UpdateSettings(b.Ctx, &pb.Settings{DisconnectAfter: durationpb.New(2 * time.Second), DownAfter: durationpb.New(4 * time.Second)})
	b.Must(err)

	p.probe = load.ProbeEtcd(b)
	p.callers = load.Against(b.Scope, p.tso.addresses, 2, 2*time.Millisecond)
	return p
}

func (p *platform) groups() []*processGroup { return []*processGroup{p.workers, p.tso, p.scheduling} }

func (p *platform) injectors() []injector {
	workers, tso, sched := p.workers, p.tso, p.scheduling
	lateBound := tso.lateWrite(tso.electionKey, harness.Key("tso", "bound"))
	return []injector{
		p.etcdInjector(), p.storeInjector(),
		workers.injector(workers.lateWrite(termKey, lastKey(termKey)), workers.lateWrite(claimKey, lastKey(claimKey)),
			workers.lateWrite(shardKeys[0], lastKey(shardKeys[0])), fault{"fleet's key deleted", workers.deleteFleetKey}),
		tso.injector(lateBound, fault{duplicate, tso.duplicate}, fault{clockStep, tso.stepClock}),
		sched.injector(sched.lateWrite(sched.electionKey, sched.electionKey), fault{duplicate, sched.duplicate}),
	}
}

// awaitService waits until the workers write, callers get timestamps and all regions are repaired.
func (p *platform) awaitService() {
	for _, name := range append([]string{termKey, claimKey}, shardKeys...) {
		acks := func() (n int) {
			for _, worker := range p.workers.processes {
				n += strings.Count(worker.Output(), entryPrefix+name)
			}
			return n
		}
		before := acks()
		p.Until("a worker writes under "+name, func() bool { return acks() > before+1 })
	}
	p.callers.Gap()
	p.Until("the primary schedules, and every region has three replicas", func() bool {
		moves, err := p.scheduler.Moves(p.Ctx)
		return err == nil && moves.GetHeldBack() == "" &&
			!slices.ContainsFunc(p.fleet.Regions(), func(r *pb.Region) bool { return len(r.GetPeers()) != 3 })
	})
}
