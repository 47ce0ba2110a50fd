package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/harness/pdclient"
	"github.com/tenure/tenure/e2e/harness/relay"
	"github.com/tenure/tenure/libs/api/tso"
)

const (
	// relayDelay makes a round trip of about 21 ms, because the relay's timers fire late.
	relayDelay     = 19 * time.Millisecond
	callsPerSecond = 5000
	loopingCallers = 100
)

// A distantSource is a client that reaches its server through the relay, with its results.
type distantSource struct {
	get load.Source
	// probe reaches the same server through the relay, without the client.
	probe healthpb.HealthClient

	roundTrips   sample // the mean length of a call, when calls arrive at random
	shareOfLimit sample // the rate of looping callers, over the most that the round trip allows
}

// network measures how much a long link costs our client and PD's, beyond its round trip.
func network(r run) {
	r.startEtcd(1)
	link := relay.WithRoundTrip(relayDelay)
	source := func(address string, get load.Source) *distantSource {
		s := &distantSource{get: get, probe: healthpb.NewHealthClient(r.Connect(address, link))}
		s.roundTripDuring(r, func() { callRepeatedly(r, get, loopingCallers, r.Duration) }) // Warm up.
		return s
	}
	server, null := r.StartService("tso", 1).Endpoints()[0], r.startNull().Address
	ours := source(server, load.NewClient(r.Scope, tso.Config{Endpoints: []string{server}, DialOptions: []grpc.DialOption{link}}).Get)
	baseline := source(null, pdclient.Dial(r.Scope, null, link).Timestamp)

	length := 3 * r.Duration // A run must span many round trips.
	var measured sample
	interleave(r.Rounds, func(s *distantSource) {
		var mean, rate float64
		roundTrip := s.roundTripDuring(r, func() { mean = callAtRandom(r, s.get, length) })
		s.roundTrips.add(mean / roundTrip)
		measured.add(roundTrip)
		roundTrip = s.roundTripDuring(r, func() { rate, _ = callRepeatedly(r, s.get, loopingCallers, length) })
		s.shareOfLimit.add(rate / (loopingCallers / roundTrip))
		measured.add(roundTrip)
	}, ours, baseline)

	const measure = "timestamps, 21 ms link"
	format := func(s sample) string { return fmt.Sprintf("%.2f ±%.0f%%", s.median(), 100*s.spread()) }
	r.row(measure+": measured round trip", inSeconds(measured.median()), "", "", "", notJudged)
	r.check(measure+", 5000 calls a second at random: round trips per call",
		format(ours.roundTrips), format(baseline.roundTrips), "≤ 1.15", ours.roundTrips.median() <= 1.15)
	r.check(measure+", 100 callers: share of the highest possible rate",
		format(ours.shareOfLimit), format(baseline.shareOfLimit), "≥ 0.9", ours.shareOfLimit.median() >= 0.9)
}

// roundTripDuring runs work, and returns the link's mean round trip meanwhile, in seconds. It is
// measured under the load, because the relay's timers are more punctual in a busy process.
func (s *distantSource) roundTripDuring(r run, work func()) (roundTrip float64) {
	var done atomic.Bool
	r.Parallel(2, func(i int) {
		if i == 0 {
			defer done.Store(true)
			work()
			return
		}
		n, start := 0, time.Now()
		for ; n == 0 || !done.Load(); n++ {
			_, err := s.probe.Check(r.Ctx, &healthpb.HealthCheckRequest{})
			r.Must(err)
		}
		roundTrip = time.Since(start).Seconds() / float64(n)
	})
	return roundTrip
}

// callAtRandom starts calls at random moments for d, each on a goroutine of its own, whether or not
// earlier calls have returned. It returns their mean length in seconds.
func callAtRandom(r run, source load.Source, d time.Duration) float64 {
	ctx, cancel := context.WithTimeout(r.Ctx, d+time.Minute)
	defer cancel()
	var (
		running sync.WaitGroup
		total   atomic.Int64
		calls   int
	)
	for start, due := time.Now(), time.Duration(0); due < d; calls++ {
		time.Sleep(due - time.Since(start))
		running.Go(func() {
			began := time.Now()
			if _, err := source(ctx); err != nil {
				r.Abort(err)
			}
			total.Add(int64(time.Since(began)))
		})
		due += time.Duration(rand.ExpFloat64() / callsPerSecond * float64(time.Second)) //nolint:gosec // It is not a secret.
	}
	running.Wait()
	r.Must(context.Cause(r.Ctx))
	return time.Duration(total.Load()).Seconds() / float64(calls)
}
