package bench

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/tenure/tenure/libs/claim"
)

// A locker waits for a key, and returns the function that releases it.
type locker func(key string) (unlock func())

// A lockLibrary is one side of a comparison of locks, with its results.
type lockLibrary struct {
	// newLocker returns a locker with a lease of its own, which lasts as long as the testbed.
	newLocker func(run, *countingClient) locker

	rate, requests, worstWait, overtaken sample
}

func newClaimLocker(r run, client *countingClient) locker {
	holder, err := claim.NewHolder(client.Client, claim.Config{Name: "bench"})
	r.Must(err)
	r.Defer(func() { _ = holder.Close() })
	return func(key string) func() {
		c, err := holder.Acquire(r.Ctx, key, nil)
		r.Must(err)
		return func() { r.Must(c.Release(r.Ctx)) }
	}
}

func newMutexLocker(r run, client *countingClient) locker {
	session, err := concurrency.NewSession(client.Client, concurrency.WithTTL(5))
	r.Must(err)
	r.Defer(func() { _ = session.Close() })
	return func(key string) func() {
		m := concurrency.NewMutex(session, key)
		r.Must(m.Lock(r.Ctx))
		return func() { r.Must(m.Unlock(r.Ctx)) }
	}
}

// contention compares claims with etcd's mutex when many want one name.
func contention(r run) {
	r.StartNodes(1)
	endpoints := r.Endpoints
	for _, waiters := range []int{10, 200} {
		ours, mutex := &lockLibrary{newLocker: newClaimLocker}, &lockLibrary{newLocker: newMutexLocker}
		interleave(max(3, r.Rounds/3), func(l *lockLibrary) {
			r.isolated(func(r run) { l.contend(r, r.dialCounting(endpoints...), waiters) })
		}, ours, mutex)

		measure := fmt.Sprintf("%d waiters for one name, against `concurrency.Mutex`: ", waiters)
		r.compare(measure+"acquisitions a second", ours.rate, mutex.rate, asInteger, atLeast(0.9))
		r.check(measure+"requests for each", asCount(ours.requests.median()), asCount(mutex.requests.median()), "≤ 12", ours.requests.median() <= 12)
		r.compare(measure+"longest wait", ours.worstWait, mutex.worstWait, inSeconds, atMost(1))
		// In strict order, each of the others has one turn. One more can come while a call is on its way.
		r.check(measure+"most turns of others in one wait", asInteger(ours.overtaken.median()), asInteger(mutex.overtaken.median()),
			fmt.Sprint("≤ ", waiters), ours.overtaken.median() <= float64(waiters))
	}
}

// contend has each waiter take the name several times, hold it for 5 ms, and ask again at once.
func (l *lockLibrary) contend(r run, client *countingClient, waiters int) {
	lockers := make([]locker, waiters)
	r.Parallel(waiters, func(i int) {
		lockers[i] = l.newLocker(r, client)
		lockers[i](fmt.Sprint("/bench/warm-up/", i))() // A holder gets its lease when it first needs it.
	})

	var turns, inside atomic.Int64
	worstWait, overtaken := make(sample, waiters), make(sample, waiters)
	before, start := client.requests.Load(), time.Now()
	r.Parallel(waiters, func(i int) {
		for range max(2, 200/waiters) {
			asked, turnsBefore := time.Now(), turns.Load()
			unlock := lockers[i]("/bench/contended")
			r.Require(inside.Add(1) == 1, "two waiters hold the name at once")
			worstWait[i] = max(worstWait[i], time.Since(asked).Seconds())
			overtaken[i] = max(overtaken[i], float64(turns.Add(1)-1-turnsBefore))
			time.Sleep(5 * time.Millisecond)
			inside.Add(-1)
			unlock()
		}
	})
	l.rate.add(float64(turns.Load()) / time.Since(start).Seconds())
	l.requests.add(float64(client.requests.Load()-before) / float64(turns.Load()))
	l.worstWait.add(slices.Max(worstWait))
	l.overtaken.add(slices.Max(overtaken))
}
