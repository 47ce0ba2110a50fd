package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
)

// The names of the faults that the checks refer to.
const (
	memberKilled     = "etcd member killed"
	allMembersKilled = "all of etcd killed"
	followerFrozen   = "etcd follower frozen"
	leaderFrozen     = "etcd leader frozen"
	delayedReplies   = "delayed replies"
	duplicate        = "duplicate"
	clockStep        = "clock step"
)

// A fault is one kind of disturbance. Its function applies it, waits and undoes it. The function
// returns false if the fault may not have taken effect, as when its target had already exited.
type fault struct {
	name  string
	apply func(context.Context, random) bool
}

// longestFault is well over a term, and longer than the TTL of a registration.
const longestFault = 7 * time.Second

// A random is a repeatable source of random numbers. Each fault gets its own, so that later faults
// do not depend on how many numbers an earlier one drew.
type random struct{ *rand.Rand }

func seeded(seed, stream uint64) random {
	return random{rand.New(rand.NewPCG(seed, stream))} //nolint:gosec // It must repeat.
}

func (rng random) upTo(limit time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(limit)))
}

// wait sleeps for a random time of up to limit.
func (rng random) wait(ctx context.Context, limit time.Duration) { harness.Sleep(ctx, rng.upTo(limit)) }

// An injector applies faults to one part of the platform, one after another. The injectors of all
// parts run at the same time.
type injector struct {
	part   string
	faults []fault
	// maxPause is the longest pause between two faults.
	maxPause time.Duration
	// check runs before each fault. It returns an error if a process has exited by itself.
	check func() error
}

// run goes through the faults in random order, again and again, until ctx ends.
func (in injector) run(ctx context.Context, order random, log *faultLog) error {
	for {
		for _, i := range order.Perm(len(in.faults)) {
			rng := seeded(order.Uint64(), 0)
			rng.wait(ctx, in.maxPause)
			if err := in.check(); err != nil || ctx.Err() != nil {
				return err
			}
			log.apply(ctx, in.part, in.faults[i], rng)
		}
	}
}

// A faultLog records the faults of all injectors.
type faultLog struct {
	mu     sync.Mutex
	faults []appliedFault // includes those that returned false, which may have had a partial effect
	hits   map[string]int // how often each fault took effect, by name
}

func (l *faultLog) apply(ctx context.Context, part string, f fault, rng random) {
	slog.DebugContext(ctx, "fault", "part", part, "fault", f.name)
	began, hits := time.Now(), 0
	if f.apply(ctx, rng) {
		hits = 1
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = append(l.faults, appliedFault{part, f.name, load.Interval{From: began, To: time.Now()}})
	l.hits[f.name] += hits // Adding 0 lists a fault that never takes effect.
}

// judge prints how often each fault took effect. After a long run it fails if one never did.
func (l *faultLog) judge(duration time.Duration, table io.Writer) (err error) {
	fmt.Fprint(table, "\nFAULT\tTIMES\n")
	for _, name := range slices.Sorted(maps.Keys(l.hits)) {
		fmt.Fprintf(table, "%s\t%d\n", name, l.hits[name])
		if l.hits[name] == 0 && duration >= 5*time.Minute {
			err = errors.Join(err, fmt.Errorf("the fault %q never took effect", name))
		}
	}
	return err
}

// attempt gives a request three seconds, and reports whether it succeeded.
func attempt(ctx context.Context, request func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return request(ctx) == nil
}
