package bench

import (
	"fmt"
	"runtime"
	"time"

	"github.com/tenure/tenure/e2e/harness"
)

// idleClaims measures what it costs one holder just to keep many claims.
func idleClaims(r run) {
	const claims = 10000
	r.StartNodes(1)
	endpoints := r.Endpoints
	cost := func(newLocker func(run, *countingClient) locker) (requests, bytes float64) {
		r.isolated(func(r run) {
			client := r.dialCounting(endpoints...)
			lock, before := newLocker(r, client), heapAndStacks()
			unlocks := make([]func(), claims)
			r.Parallel(50, func(worker int) {
				for i := worker; i < claims; i += 50 {
					unlocks[i] = lock(fmt.Sprintf("/bench/jobs/%d/lock", i))
				}
			})
			r.Until("every watch is open", func() bool { return client.requestRate(r.Ctx, time.Second) < 100 })
			// Another writer keeps etcd's revision moving, as in any cluster that is in use.
			writer, end := r.Dial(endpoints...), time.Now().Add(15*time.Second)
			r.Go(func() {
				for time.Now().Before(end) && harness.Sleep(r.Ctx, 20*time.Millisecond) {
					_, err := writer.Put(r.Ctx, "/bench/jobs/1/data", "")
					r.Must(err)
				}
			})
			requests = client.requestRate(r.Ctx, time.Until(end)+time.Second)
			bytes = (heapAndStacks() - before) / claims
			runtime.KeepAlive(unlocks)
		})
		return requests, bytes
	}
	requests, bytes := cost(newClaimLocker)
	mutexRequests, mutexBytes := cost(newMutexLocker)
	const measure = "10,000 claims held, against `concurrency.Mutex`: "
	r.check(measure+"requests a second", asCount(requests), asCount(mutexRequests), "< 10", requests < 10)
	r.check(measure+"memory for each", inBytes(bytes), inBytes(mutexBytes), "< 10 KiB", bytes < 10<<10)
}

func heapAndStacks() float64 {
	heap := liveHeap()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return heap + float64(stats.StackInuse)
}
