package bench

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim/shard"
)

const (
	shardPrefix              = "/bench/fleet"
	manyShards, shardWorkers = 10000, 20
)

// A shardFleet is the workers that run in this process, each with an etcd client of its own.
type shardFleet struct {
	run
	names       []string
	clients     []*countingClient
	leaveOldest func()

	mu        sync.Mutex
	running   int
	stoppedAt map[string]time.Time
	idle      sample // for each shard that has moved, the time between its two owners' work
}

// shards measures a fleet at rest, a join, a leave and a crash.
func shards(r run) {
	var few idleLoad
	r.isolated(func(r run) { few = startShardFleet(r, shardWorkers).idleLoad() })
	f := startShardFleet(r, manyShards)
	many := f.idleLoad()
	const measure = "10,000 shards on 20 workers"
	r.compareCounts(measure+", idle, against 20 shards: requests a second", many.requests, few.requests, asCount, atMost(1.5))
	r.compareCounts(measure+", idle, against 20 shards: bytes that etcd sends a second", many.bytes, few.bytes, inKibibytes, atMost(1.5))
	r.compareCounts(measure+", idle, against 20 shards: etcd's processor time a second", many.cpu, few.cpu, inSeconds, atMost(1.5))

	const fewest = manyShards / (shardWorkers + 1)
	var joinMoves, leaveMoves []int
	var joins, leaves sample
	for range 5 {
		leave := f.addWorker()
		idle := f.awaitMoves(fewest)
		joinMoves, joins = append(joinMoves, len(idle)), append(joins, idle...)
		leave()
		idle = f.awaitMoves(fewest)
		leaveMoves, leaves = append(leaveMoves, len(idle)), append(leaves, idle...)
	}
	most := slices.Max(slices.Concat(joinMoves, leaveMoves))
	r.check(measure+": most moves in a join or a leave", fmt.Sprint(most), fmt.Sprint(fewest), "the fewest", most == fewest)
	r.check(measure+": a shard's idle time in a join", medianAndWorst(joins), "", "< 100 ms", slices.Max(joins) < 0.1)
	r.check(measure+": a shard's idle time in a leave", medianAndWorst(leaves), "", "< 100 ms", slices.Max(leaves) < 0.1)

	// One of the 20 is a process of its own, and is killed just after a pulse, which is the worst time.
	f.leaveOldest()
	f.awaitMoves(manyShards / shardWorkers)
	var crashes sample
	for range 3 {
		victim := r.Start("victim", "tenure-bench", append([]string{"shard-worker"}, f.Endpoints...)...)
		r.Until("it has its share", func() bool { return strings.Count(victim.Output(), "\n") == manyShards/shardWorkers })
		f.awaitPulse(`"holder":"victim"`)
		victim.Kill()
		killed := time.Now()
		r.Until("all shards run again", func() bool { return f.count() == manyShards })
		crashes.add(time.Since(killed).Seconds())
	}
	r.check(measure+": until a killed worker's 500 shards run again", medianAndWorst(crashes), "", "≤ the term (5 s) + 1 s", slices.Max(crashes) <= (shard.DefaultTerm+time.Second).Seconds())
}

// RunShardWorker is the worker that is killed. It prints a line for each shard that it gets.
func RunShardWorker(s *harness.Scope, endpoints []string) {
	s.Must(shard.Run(s.Ctx, s.Dial(endpoints...), shardPrefix, shard.Config{Name: "victim"}, func(_ context.Context, owned *shard.Shard) error {
		fmt.Println(owned.Name())
		return nil
	}))
}

func startShardFleet(r run, size int) *shardFleet {
	r.StartNodes(1)
	f := &shardFleet{run: r, names: shard.Numbered(size), stoppedAt: map[string]time.Time{}}
	f.leaveOldest = f.addWorker()
	for range shardWorkers - 1 {
		f.addWorker()
	}
	f.awaitMoves(0)
	return f
}

func (f *shardFleet) addWorker() (leave func()) {
	client := f.dialCounting(f.Endpoints...)
	f.clients = append(f.clients, client)
	ctx, leave := context.WithCancel(f.Ctx)
	cfg := shard.Config{Name: fmt.Sprint("worker-", len(f.clients)), Shards: f.names, Logger: slog.New(slog.DiscardHandler)}
	f.Go(func() { f.Must(shard.Run(ctx, client.Client, shardPrefix, cfg, f.work)) })
	return leave
}

func (f *shardFleet) work(ctx context.Context, s *shard.Shard) error {
	f.mu.Lock()
	if f.running++; !f.stoppedAt[s.Name()].IsZero() {
		f.idle.add(time.Since(f.stoppedAt[s.Name()]).Seconds())
	}
	f.mu.Unlock()
	<-ctx.Done()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running--
	f.stoppedAt[s.Name()] = time.Now()
	return nil
}

func (f *shardFleet) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.running
}

// awaitMoves waits until all shards run after at least n moves, and for two seconds more, in case further
// ones follow. It returns their idle times.
func (f *shardFleet) awaitMoves(n int) (idle sample) {
	defer f.Limit(2 * time.Minute)()
	f.Until("the fleet has settled", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.running == len(f.names) && len(f.idle) >= n
	})
	harness.Sleep(f.Ctx, 2*time.Second)
	f.mu.Lock()
	defer f.mu.Unlock()
	idle, f.idle = f.idle, nil
	return idle
}

func (f *shardFleet) awaitPulse(containing string) {
	ctx, cancel := context.WithCancel(f.Ctx)
	defer cancel()
	for resp := range f.Client.Watch(ctx, shardPrefix+"/workers/", clientv3.WithPrefix()) {
		if slices.ContainsFunc(resp.Events, func(e *clientv3.Event) bool { return strings.Contains(string(e.Kv.Value), containing) }) {
			return
		}
	}
}

// An idleLoad is per second.
type idleLoad struct{ requests, bytes, cpu float64 }

func (f *shardFleet) idleLoad() idleLoad {
	const length = 20 * time.Second
	etcd := strings.TrimPrefix(f.Endpoints[0], "http://")
	read := func() (total idleLoad) {
		for _, client := range f.clients {
			total.requests += float64(client.requests.Load())
		}
		total.bytes, total.cpu = f.metric(etcd, "etcd_network_client_grpc_sent_bytes_total"), f.metric(etcd, "process_cpu_seconds_total")
		return total
	}
	before := read()
	harness.Sleep(f.Ctx, length)
	after, seconds := read(), length.Seconds()
	return idleLoad{(after.requests - before.requests) / seconds, (after.bytes - before.bytes) / seconds, (after.cpu - before.cpu) / seconds}
}
