package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
)

const (
	// freezeTime is four times as long as a saved timestamp bound lasts.
	freezeTime = 12 * time.Second
	// frozenLimit is what a frozen member may cost, in seconds, beside etcd's own election.
	frozenLimit = 0.3
)

// frozenMembers measures the longest call for a timestamp while one etcd member of three is
// stopped with SIGSTOP. So the members are processes.
func frozenMembers(ctx context.Context, cfg Config, r *report) (err error) {
	l, err := lab.Empty(cfg.Programs)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	f := freezer{lab: l}
	if err := f.start(ctx); err != nil {
		return err
	}

	var follower, leader, election, beyond sample
	if err := interleave(max(cfg.Rounds/2, 3), func() error {
		gap, _, err := f.freeze(ctx, 1+len(follower)%2)
		follower = append(follower, gap)
		return err
	}, func() error {
		gap, outage, err := f.freeze(ctx, 0)
		leader, election, beyond = append(leader, gap), append(election, outage), append(beyond, gap-outage)
		return err
	}); err != nil {
		return err
	}

	describe := func(s sample) string {
		return fmt.Sprintf("%s (worst %s)", inSeconds(s.median()), inSeconds(slices.Max(s)))
	}
	r.row("gap with an etcd follower frozen", describe(follower), "", "", "worst < "+inSeconds(frozenLimit), slices.Max(follower) < frozenLimit)
	r.row("gap with etcd's leader frozen, beside etcd's own election", describe(leader), describe(election), "",
		"each ≤ its election + "+inSeconds(frozenLimit), slices.Max(beyond) <= frozenLimit)
	seen := f.callers.Stop()
	r.row("failed calls with a member frozen", fmt.Sprintf("%d of %d", seen.Failed, seen.Calls), "", "", "0", seen.Failed == 0)
	return seen.Violation()
}

// A freezer is the timestamp service under load, on members that can be frozen.
type freezer struct {
	lab     *lab.Lab
	nodes   []*lab.Node
	callers *load.Load
	etcd    *load.EtcdProbe
}

func (f *freezer) start(ctx context.Context) (err error) {
	if f.nodes, err = f.lab.StartNodes(ctx, 3); err != nil {
		return err
	}
	service, err := f.lab.Start(ctx, "tso", 3)
	if err != nil {
		return err
	}
	if f.callers, err = load.Against(ctx, f.lab, service.Endpoints(), 2, time.Millisecond); err != nil {
		return err
	}
	f.etcd, err = load.ProbeEtcd(ctx, f.lab)
	return err
}

// freeze stops the leader if offset is 0, and one of its followers if it is 1 or 2. It returns,
// in seconds, the longest call and the longest time in which etcd committed nothing.
func (f *freezer) freeze(ctx context.Context, offset int) (gap, outage float64, err error) {
	if _, err := f.callers.Gap(ctx); err != nil {
		return 0, 0, err
	}
	began := time.Now()
	if err := f.lab.FreezeMember(ctx, f.nodes, offset, freezeTime); err != nil {
		return 0, 0, err
	}
	// The thaw counts too, and clients must have turned back to the member before the next round.
	time.Sleep(2 * time.Second)
	longest, err := f.callers.Gap(ctx)
	for _, down := range f.etcd.Outages() {
		if down.To.After(began) {
			outage = max(outage, down.Length().Seconds())
		}
	}
	return longest.Seconds(), outage, err
}
