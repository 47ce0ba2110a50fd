package bench

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	pd "github.com/tikv/pd/client"

	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/pdclient"
	"github.com/tenure/tenure/libs/api/tso"
)

// A timestampSource is a client and server, with its results for one number of callers.
type timestampSource struct {
	get       load.Source
	rate, p99 sample
}

// throughput compares the timestamp service with PD's client on a server that does nothing.
func throughput(r run) {
	r.startEtcd(1)
	server := r.StartService("tso", 1, "--http-addr=127.0.0.1:0").Running()[0]
	pdClient := func(url string) *timestampSource {
		return &timestampSource{get: pdclient.Open(r.Scope, pd.SecurityOption{}, url).Timestamp}
	}
	ours := &timestampSource{get: load.NewClient(r.Scope, tso.Config{Endpoints: []string{server.Address}}).Get}
	baseline, pdOnOurs := pdClient(r.startNull().Address), pdClient(server.Address)
	sources := []*timestampSource{ours, baseline, pdOnOurs}
	if r.PDURL != "" {
		sources = append(sources, pdClient(r.PDURL))
	}

	var resident float64
	for _, level := range []struct {
		name    string
		callers int
		want    target
	}{{"1 caller", 1, atLeast(1)}, {"100 callers", 100, atLeast(2)}, {"1000 callers", 1000, atLeast(4)}} {
		for _, s := range sources {
			s.rate, s.p99 = nil, nil
			callRepeatedly(r, s.get, level.callers, r.Duration/4) // Warm up.
		}
		interleave(r.Rounds, func(s *timestampSource) {
			rate, p99 := callRepeatedly(r, s.get, level.callers, r.Duration)
			s.rate.add(rate)
			s.p99.add(p99)
			resident = max(resident, r.metric(server.HTTPAddress(), "process_resident_memory_bytes"))
		}, sources...)

		measure := "timestamps, " + level.name + ": "
		r.compare(measure+"our client and server", ours.rate, baseline.rate, perSecond, level.want)
		r.compare(measure+"our p99 latency", ours.p99, baseline.p99, inSeconds, atMost(1))
		r.compare(measure+"PD's client, our server", pdOnOurs.rate, baseline.rate, perSecond, atLeast(1))
		if r.PDURL != "" {
			r.compare(measure+"PD's client, "+r.PDURL, sources[len(sources)-1].rate, baseline.rate, perSecond, noTarget)
		}
	}
	const mebibyte = 1 << 20
	r.check("timestamp server's highest resident memory", fmt.Sprintf("%.1f MiB", resident/mebibyte), "", "≤ 48 MiB", resident <= 48*mebibyte)
}

// callRepeatedly returns the calls per second, and the 99th percentile of their latency in seconds.
// It times only some of the calls, because reading the clock costs more than the fastest calls do.
func callRepeatedly(r run, source load.Source, callers int, d time.Duration) (rate, p99 float64) {
	const timeEvery = 7
	var (
		stop      atomic.Bool
		calls     atomic.Int64
		latencies = make([]sample, callers)
	)
	runtime.GC()
	start := time.Now()
	time.AfterFunc(d, func() { stop.Store(true) })
	r.Parallel(callers, func(i int) {
		// As in a real program, each caller has a context that can be cancelled.
		ctx, cancel := context.WithTimeout(r.Ctx, d+time.Minute)
		defer cancel()
		var err error
		n := 0
		for ; err == nil && (n == 0 || !stop.Load()); n++ {
			if (n+i)%timeEvery != 0 {
				_, err = source(ctx)
				continue
			}
			began := time.Now()
			_, err = source(ctx)
			latencies[i].add(time.Since(began).Seconds())
		}
		r.Must(err)
		calls.Add(int64(n))
	})
	return float64(calls.Load()) / time.Since(start).Seconds(), slices.Concat(latencies...).quantile(0.99)
}
