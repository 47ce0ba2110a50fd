package bench

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	pd "github.com/tikv/pd/client"
	pdtso "github.com/tikv/pd/client/clients/tso"

	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/pdclient"
	"github.com/tenure/tenure/libs/api/tso"
)

const outstandingCalls = 1000

// asyncCalls compares our asynchronous call with that of PD's client, on loopback.
func asyncCalls(r run) {
	r.startEtcd(1)
	ourClient := load.NewClient(r.Scope, tso.Config{Endpoints: r.StartService("tso", 1).Endpoints()})
	pdClient := pdclient.Open(r.Scope, pd.SecurityOption{}, r.startNull().Address)

	type contender struct {
		run  func() float64
		rate sample
	}
	ours := &contender{run: func() float64 {
		return keepOutstanding(r, func(context.Context) tso.Future { return ourClient.GetAsync() }, tso.Future.Wait)
	}}
	baseline := &contender{run: func() float64 {
		return keepOutstanding(r, pdClient.GetTSAsync, func(f pdtso.TSFuture, _ context.Context) (tso.Timestamp, error) {
			physical, logical, err := f.Wait()
			return tso.Timestamp(physical<<tso.LogicalBits + logical), err
		})
	}}
	// No client can do better than to complete all its outstanding calls in every round trip.
	limit := &contender{run: func() float64 {
		roundTripsPerSecond, _ := callRepeatedly(r, ourClient.Get, 1, r.Duration)
		return outstandingCalls * roundTripsPerSecond
	}}
	ours.run() // Warm up.
	baseline.run()
	interleave(r.Rounds, func(c *contender) { c.rate.add(c.run()) }, ours, baseline, limit)
	const measure = "timestamps, 1000 asynchronous calls outstanding"
	r.compare(measure, ours.rate, baseline.rate, perSecond, atLeast(10))
	r.compare(measure+", against 1000 calls per round trip", ours.rate, limit.rate, perSecond, noTarget)
}

// keepOutstanding waits for the oldest of its outstanding calls and starts another, over and over,
// on one goroutine. It returns the calls per second, and checks that the timestamps increase.
func keepOutstanding[Future any](r run, start func(context.Context) Future, wait func(Future, context.Context) (tso.Timestamp, error)) float64 {
	ctx, cancel := context.WithTimeout(r.Ctx, r.Duration+time.Minute)
	defer cancel()
	var (
		stop  atomic.Bool
		last  tso.Timestamp
		calls int
	)
	runtime.GC()
	began := time.Now()
	time.AfterFunc(r.Duration, func() { stop.Store(true) })
	futures := make([]Future, outstandingCalls)
	for i := range futures {
		futures[i] = start(ctx)
	}
	for more := true; more; calls += len(futures) {
		more = !stop.Load()
		for i, f := range futures {
			ts, err := wait(f, ctx)
			if err != nil || ts <= last {
				r.Must(err)
				r.Require(ts > last, "got timestamp %d after %d", ts, last)
			}
			if last = ts; more {
				futures[i] = start(ctx)
			}
		}
	}
	return float64(calls) / time.Since(began).Seconds()
}
