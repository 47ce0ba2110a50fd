package chaos

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A platform is all that the faults are applied to, under load.
type platform struct {
	members
	workers, tso, scheduling *troupe

	callers   *load.Load
	probe     *load.EtcdProbe
	scheduler *scheduling.Client
	fleet     *simulator.Fleet
}

func (p *platform) start(ctx context.Context) (err error) {
	if p.nodes, err = p.lab.StartNodes(ctx, 3); err != nil {
		return err
	}
	worker := []string{"tenure-demo", "soak-worker"}
	if p.workers, err = newTroupe(ctx, p.lab, "", worker, worker); err != nil {
		return err
	}
	if p.tso, err = newTroupe(ctx, p.lab, "tso", []string{"tso"}, []string{"tenure-demo", "soak-tso"}); err != nil {
		return err
	}
	if p.scheduling, err = newTroupe(ctx, p.lab, "scheduling", []string{"scheduling"}, []string{"scheduling"}); err != nil {
		return err
	}
	if err := p.startStores(ctx); err != nil {
		return err
	}
	if p.probe, err = load.ProbeEtcd(ctx, p.lab); err != nil {
		return err
	}
	p.callers, err = load.Against(ctx, p.lab, p.tso.addresses(), 2, 2*time.Millisecond)
	return err
}

func (p *platform) startStores(ctx context.Context) (err error) {
	world, err := simulator.New(simulator.Config{Stores: 6, Zones: 3, Regions: 60, Replicas: 3, CopyTicks: 5, NoticeTicks: 10})
	if err != nil {
		return err
	}
	if p.scheduler, err = scheduling.New(scheduling.Config{Endpoints: p.scheduling.addresses()}); err != nil {
		return err
	}
	p.lab.Defer(p.scheduler.Close)
	p.fleet = simulator.Launch(ctx, world, p.scheduler, slog.New(slog.DiscardHandler))
	p.lab.Defer(p.fleet.Close)
	_, err = p.scheduler.UpdateSettings(ctx, &pb.Settings{DisconnectAfter: durationpb.New(2 * time.Second), DownAfter: durationpb.New(4 * time.Second)})
	return err
}

func (p *platform) troupes() []*troupe { return []*troupe{p.workers, p.tso, p.scheduling} }

// awaitService waits until every part does its job again.
func (p *platform) awaitService(ctx context.Context) error {
	for _, name := range []string{termKey, claimKey} {
		acks := func() (n int) {
			for _, a := range p.workers.actors {
				n += strings.Count(a.Output(), ledgerPrefix+name)
			}
			return n
		}
		before := acks()
		if err := lab.Until(ctx, "a worker writes under "+name, func() bool { return acks() > before+1 }); err != nil {
			return err
		}
	}
	if _, err := p.callers.Gap(ctx); err != nil {
		return err
	}
	return lab.Until(ctx, "the primary schedules, and every region has three replicas", func() bool {
		moves, err := p.scheduler.Moves(ctx)
		return err == nil && moves.GetHeldBack() == "" && !slices.ContainsFunc(p.fleet.Regions(), func(r *pb.Region) bool { return len(r.GetPeers()) != 3 })
	})
}
