package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// repair kills a store, and then the primary that is replacing its replicas.
func repair(ctx context.Context, p progress, storage *lab.Storage) error {
	const victim = 2
	// What the stores hold, not what the service believes.
	count := func(match func(*pb.Region) bool) int {
		return len(slices.DeleteFunc(storage.Fleet.Regions(), func(r *pb.Region) bool { return !match(r) }))
	}
	onVictim := func(r *pb.Region) bool { return r.Peer(victim) != nil }
	halfDone := func(r *pb.Region) bool { return len(r.GetPeers()) != 3 }
	lost, start := count(onVictim), time.Now()

	p.heading("Killing a simulated store, and then the primary that repairs it")
	if err := p.step(fmt.Sprint("store ", victim, " dies"), func() (string, error) {
		storage.Fleet.Kill(victim)
		err := lab.Until(ctx, "the repair is under way", func() bool { return count(onVictim) <= lost*3/4 && count(halfDone) > 0 })
		return fmt.Sprintf("it had %d replicas; %d are replaced after %.1fs", lost, lost-count(onVictim), time.Since(start).Seconds()), err
	}); err != nil {
		return err
	}
	if err := p.step("the primary dies", func() (string, error) {
		former, err := storage.Primary(ctx)
		if err != nil {
			return "", err
		}
		former.Kill()
		left := count(halfDone)
		next, err := storage.Primary(ctx, former)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%s to %s, with %d moves half done", former.Name, next.Name, left), nil
	}); err != nil {
		return err
	}
	return p.step("repaired", func() (string, error) {
		err := lab.Until(ctx, "every region is whole", func() bool { return count(onVictim) == 0 && count(halfDone) == 0 })
		return fmt.Sprintf("all %d regions have 3 live replicas after %.1fs", len(storage.Fleet.Regions()), time.Since(start).Seconds()), err
	})
}
