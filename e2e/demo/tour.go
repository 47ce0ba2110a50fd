package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/report"
)

// Run breaks the platform under load, and then runs the races that need only etcd.
func Run(ctx context.Context, programs lab.Programs, out Output) error {
	p := newProgress()
	var rate report.Rate
	if err := withPlatform(ctx, programs, p, func(up platform) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err := repair(ctx, p, up.storage); err != nil {
			return err
		}
		return tour(ctx, p, up, &rate)
	}); err != nil {
		return err
	}
	return localRaces(ctx, programs, races.OnEtcd(), out, rate)
}

func tour(ctx context.Context, p progress, up platform, plotted *report.Rate) error {
	callers, err := load.Against(ctx, up.Lab, up.tso.Endpoints(), 8, 0)
	if err != nil {
		return err
	}
	defer record(ctx, callers, plotted)()
	mark := func(name string) { plotted.Faults = append(plotted.Faults, report.Fault{At: time.Now(), Name: name}) }

	p.heading("Breaking the timestamp service under load (16 callers, 2s terms)")
	if err := p.step("steady state", func() (string, error) {
		rate, err := measure(ctx, callers)
		return fmt.Sprintf("%d timestamps a second", rate.calls), err
	}); err != nil {
		return err
	}
	for _, fault := range []lab.Fault{lab.Handover, lab.Terminate, lab.Kill, lab.Freeze} {
		if err := p.step(fault.Name, func() (string, error) {
			var gap time.Duration
			mark(fault.Name)
			former, next, err := up.tso.Unseat(ctx, fault, func() (err error) {
				if gap, err = callers.Gap(ctx); err == nil {
					_, err = measure(ctx, callers) // so that the plot shows it serving again
				}
				return err
			})
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("%s to %s; the slowest call took %v", former.Name, next.Name, gap.Round(time.Millisecond)), nil
		}); err != nil {
			return err
		}
	}
	if err := p.step("kill -9 etcd's leader", func() (string, error) {
		leader, err := up.Leader(ctx, up.nodes)
		if err != nil {
			return "", err
		}
		mark("kill -9 etcd's leader")
		leader.Kill()
		if _, err := up.Leader(ctx, up.nodes); err != nil {
			return "", err
		}
		rate, err := measure(ctx, callers)
		return fmt.Sprintf("the slowest call took %v", rate.gap.Round(time.Millisecond)), err
	}); err != nil {
		return err
	}
	return p.step("every answer checked", func() (string, error) {
		r := callers.Stop()
		return r.String(), r.Err()
	})
}
