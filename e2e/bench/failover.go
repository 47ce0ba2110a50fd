package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/libs/api/tso"
)

func failover(ctx context.Context, cfg Config, r *report) error {
	for _, term := range []time.Duration{2 * time.Second, 500 * time.Millisecond} {
		if err := withLab(ctx, cfg, 3, func(l *lab.Lab) error { return gaps(ctx, cfg, r, l, term) }); err != nil {
			return err
		}
	}
	return nil
}

func gaps(ctx context.Context, cfg Config, r *report, l *lab.Lab, term time.Duration) error {
	service, err := l.Start(ctx, "tso", 3, "--term="+term.String())
	if err != nil {
		return err
	}
	client, err := tso.New(tso.Config{Endpoints: service.Endpoints()})
	if err != nil {
		return err
	}
	defer client.Close()
	callers := load.Start(ctx, 4, client.Get)
	defer callers.Stop()

	faults := []lab.Fault{lab.Kill, lab.Terminate, lab.Handover}
	gaps, runs := make([]sample, len(faults)), make([]func() error, len(faults))
	for i, fault := range faults {
		runs[i] = func() error {
			// Strike at any point between two pulses.
			time.Sleep(term/4 + rand.N(term/4)) //nolint:gosec // It is not a secret.
			if _, err := callers.Gap(ctx); err != nil {
				return err
			}
			_, _, err := service.Unseat(ctx, fault, func() error {
				gap, err := callers.Gap(ctx)
				gaps[i] = append(gaps[i], gap.Seconds())
				return err
			})
			return err
		}
	}
	if err := interleave(cfg.Rounds, runs...); err != nil {
		return err
	}

	for i, fault := range faults {
		limit := term.Seconds() + 0.3
		if fault.Clean {
			limit = gaps[0].median() / 10
		}
		r.row(fmt.Sprintf("gap after %s, `--term %v`", fault.Name, term),
			fmt.Sprintf("%s (worst %s)", inSeconds(gaps[i].median()), inSeconds(slices.Max(gaps[i]))),
			"", "", "≤ "+inSeconds(limit), gaps[i].median() <= limit)
	}
	seen := callers.Stop()
	r.row("failed calls in those runs", fmt.Sprintf("%d of %d", seen.Failed, seen.Calls), "", "", "0", seen.Failed == 0)
	return seen.Violation()
}
