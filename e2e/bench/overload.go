package bench

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
)

// A fleet is many elections of two candidates each, all on one etcd client.
type fleet struct {
	run
	client           *countingClient
	size             int64
	primaries, terms atomic.Int64 // how many terms are running, and how many have begun
}

// overload runs 1,000 elections, and then slows etcd until it cannot keep up with their pulses.
func overload(r run) {
	r.StartNodes(1)
	link, err := claimtest.NewLink("127.0.0.1", r.Client)
	r.Must(err)
	r.Defer(link.Close)
	r.isolated(func(r run) {
		f := startFleet(r, r.dialCounting(link.Endpoint()), 1000)
		const measure = "1,000 elections of two candidates: "
		harness.Sleep(r.Ctx, 3*time.Second) // until every candidate has opened its watch
		steady := f.observe(15 * time.Second)
		r.check(measure+"new terms in 15 s", fmt.Sprint(steady.newTerms), "", "0", steady.newTerms == 0)
		r.row(measure+"requests a second", asInteger(steady.requestRate), "", "", "", notJudged)

		link.Slow(100 * time.Millisecond)
		harness.Sleep(r.Ctx, 5*time.Second) // until the terms that etcd cannot carry have ended
		slow := f.observe(15 * time.Second)
		const slowed = "the same, on an etcd that serves 10 requests a second: "
		r.compareCounts(slowed+"requests a second, against before", slow.requestRate, steady.requestRate, asInteger, atMost(1))
		r.check(slowed+"fewest primaries", fmt.Sprint(slow.fewestPrimaries), "", "> 0", slow.fewestPrimaries > 0)

		link.Slow(0)
		took := f.awaitPrimaries()
		after := f.observe(5 * time.Second)
		r.check("the same, once etcd is fast again: time until each has a primary", inSeconds(took.Seconds()), "", "≤ 2 terms, then steady",
			took <= 2*election.DefaultTerm && after.newTerms == 0)
	})
}

// startFleet returns once each election has a primary.
func startFleet(r run, client *countingClient, size int64) *fleet {
	f := &fleet{run: r, client: client, size: size}
	for i := range 2 * size {
		candidate, err := election.New(client.Client, fmt.Sprint("/bench/elections/", i/2),
			election.Config{Name: fmt.Sprint("candidate-", i%2), Logger: slog.New(slog.DiscardHandler)})
		r.Must(err)
		r.Go(func() { r.Must(candidate.Run(r.Ctx, f.lead)) })
	}
	f.awaitPrimaries()
	return f
}

func (f *fleet) lead(ctx context.Context, _ *election.Term) error {
	f.terms.Add(1)
	f.primaries.Add(1)
	defer f.primaries.Add(-1)
	<-ctx.Done()
	return nil
}

func (f *fleet) awaitPrimaries() time.Duration {
	defer f.Limit(time.Minute)()
	start := time.Now()
	f.Until("each election has a primary", func() bool { return f.primaries.Load() == f.size })
	return time.Since(start)
}

type fleetReport struct {
	newTerms, fewestPrimaries int64
	requestRate               float64
}

func (f *fleet) observe(d time.Duration) fleetReport {
	terms, requests, fewest := f.terms.Load(), f.client.requests.Load(), f.size
	for end := time.Now().Add(d); time.Now().Before(end) && harness.Sleep(f.Ctx, 10*time.Millisecond); {
		fewest = min(fewest, f.primaries.Load())
	}
	return fleetReport{f.terms.Load() - terms, fewest, float64(f.client.requests.Load()-requests) / d.Seconds()}
}
