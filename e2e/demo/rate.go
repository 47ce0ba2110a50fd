package demo

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/e2e/report"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// record samples the callers into rate until stop is called.
func record(ctx context.Context, callers *load.Load, rate *report.Rate) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			rate.Samples = append(rate.Samples, report.Sample{At: time.Now(), Count: callers.Calls()})
		}
	})
	return func() { cancel(); sampler.Wait() }
}

// measureFailover kills a primary under load, for a report that has no tour to show.
func measureFailover(ctx context.Context, programs lab.Programs, rate *report.Rate) (summary string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	l, err := lab.New(ctx, programs, claimtest.Config{})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	service, err := l.Start(ctx, "tso", 2)
	if err != nil {
		return "", err
	}
	callers, err := load.Against(ctx, l, service.Endpoints(), 4, 0)
	if err != nil {
		return "", err
	}
	defer record(ctx, callers, rate)()

	awhile := func() error {
		_, err := measure(ctx, callers)
		return err
	}
	if err := awhile(); err != nil {
		return "", err
	}
	rate.Faults = append(rate.Faults, report.Fault{At: time.Now(), Name: lab.Kill.Name})
	if _, _, err := service.Unseat(ctx, lab.Kill, awhile); err != nil {
		return "", err
	}
	checked := callers.Stop()
	return checked.String(), checked.Err()
}
