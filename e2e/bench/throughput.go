package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pd "github.com/tikv/pd/client"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/e2e/pdclient"
	"github.com/tenure/tenure/libs/api/tso"
)

func throughput(ctx context.Context, cfg Config, r *report) error {
	return withLab(ctx, cfg, 1, func(l *lab.Lab) error {
		service, err := l.Start(ctx, "tso", 1, "--http-addr=127.0.0.1:0")
		if err != nil {
			return err
		}
		ours := service.Running()[0]
		null, err := startNull(ctx, l)
		if err != nil {
			return err
		}

		client, err := tso.New(tso.Config{Endpoints: service.Endpoints()})
		if err != nil {
			return err
		}
		defer client.Close()
		sources := []load.Source{client.Get}
		for _, url := range slices.DeleteFunc([]string{null.Address, ours.Address, cfg.PDURL}, func(url string) bool { return url == "" }) {
			client, err := pdclient.Open(ctx, pd.SecurityOption{}, url)
			if err != nil {
				return fmt.Errorf("%s: %w", url, err)
			}
			defer client.Close()
			sources = append(sources, client.Timestamp)
		}
		return compareSources(ctx, cfg, r, ours, sources)
	})
}

// The order of the sources.
const (
	ourPair = iota
	baseline
	pdOnOurs
	pdOnOther
)

func compareSources(ctx context.Context, cfg Config, r *report, server lab.Instance, sources []load.Source) error {
	var resident float64
	for _, level := range []struct {
		callers int
		times   float64
	}{{1, 1}, {100, 2}, {1000, 4}} {
		rates, p99s := make([]sample, len(sources)), make([]sample, len(sources))
		runs := make([]func() error, len(sources))
		for i, source := range sources {
			if _, _, err := hammer(ctx, source, level.callers, cfg.Duration/4); err != nil { // warm up
				return err
			}
			runs[i] = func() error {
				rate, p99, err := hammer(ctx, source, level.callers, cfg.Duration)
				rates[i], p99s[i] = append(rates[i], rate), append(p99s[i], p99)
				bytes, metricErr := server.Metric(ctx, "process_resident_memory_bytes")
				resident = max(resident, bytes)
				return errors.Join(err, metricErr)
			}
		}
		if err := interleave(cfg.Rounds, runs...); err != nil {
			return err
		}
		with := fmt.Sprintf(", callers: %d", level.callers)
		r.compare("our client and server"+with, rates[ourPair], rates[baseline], perSecond, atLeast(level.times))
		r.compare("p99 of the same", p99s[ourPair], p99s[baseline], inSeconds, noMore)
		r.compare("PD's client, our server"+with, rates[pdOnOurs], rates[baseline], perSecond, atLeast(1))
		if len(sources) > pdOnOther {
			r.compare("PD's client, "+cfg.PDURL+with, rates[pdOnOther], rates[baseline], perSecond, noTarget)
		}
	}
	const mebibyte = 1 << 20
	r.row("server's resident memory, highest", fmt.Sprintf("%.1f MiB", resident/mebibyte), "", "", "≤ 48 MiB", resident <= 48*mebibyte)
	return nil
}

// hammer returns the calls per second, and the 99th percentile in seconds of a
// sample of them: timing every call would cost more than some calls do.
func hammer(ctx context.Context, source load.Source, callers int, d time.Duration) (rate, p99 float64, err error) {
	const timeEvery = 7
	var (
		running   sync.WaitGroup
		stop      atomic.Bool
		calls     atomic.Int64
		latencies = make([]sample, callers)
		errs      = make([]error, callers)
	)
	runtime.GC()
	start := time.Now()
	for i := range callers {
		running.Go(func() {
			// As in a real program, each caller has a context that can be cancelled.
			ctx, cancel := context.WithTimeout(ctx, d+time.Minute)
			defer cancel()
			var err error
			n := 0
			for ; err == nil && !stop.Load(); n++ {
				if (n+i)%timeEvery != 0 {
					_, err = source(ctx)
					continue
				}
				began := time.Now()
				_, err = source(ctx)
				latencies[i] = append(latencies[i], time.Since(began).Seconds())
			}
			calls.Add(int64(n))
			errs[i] = err
		})
	}
	time.Sleep(d)
	stop.Store(true)
	running.Wait()
	elapsed := time.Since(start)
	if at := slices.IndexFunc(errs, func(err error) bool { return err != nil }); at >= 0 {
		return 0, 0, errs[at]
	}
	return float64(calls.Load()) / elapsed.Seconds(), slices.Concat(latencies...).quantile(0.99), nil
}
