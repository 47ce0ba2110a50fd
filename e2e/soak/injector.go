package soak

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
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

// A fault is one kind of disturbance. Its function applies it, waits and undoes it.
type fault struct {
	name  string
	apply func(context.Context, random) error
}

// errMissed means that a fault found nothing to act on, so it is not counted.
var errMissed = errors.New("missed")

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
	// maxPause is the longest pause between two faults. afterPause checks this part of the platform
	// after each pause, before the next fault.
	maxPause   time.Duration
	afterPause func() error
}

// run goes through the faults in random order, again and again, until ctx ends.
func (in injector) run(ctx context.Context, order random, log *faultLog) error {
	for {
		for _, i := range order.Perm(len(in.faults)) {
			f, rng := in.faults[i], seeded(order.Uint64(), 0)
			rng.wait(ctx, in.maxPause)
			if err := in.afterPause(); err != nil || ctx.Err() != nil {
				return err
			}
			if err := log.apply(ctx, in.part, f.name, func() error { return f.apply(ctx, rng) }); err != nil {
				return err
			}
		}
	}
}

// A faultLog records the faults of all injectors.
type faultLog struct {
	mu     sync.Mutex
	faults []appliedFault // includes those that missed, since they may have had a partial effect
	hits   map[string]int // how often each fault took effect, by name
}

func (l *faultLog) apply(ctx context.Context, part, name string, apply func() error) error {
	slog.DebugContext(ctx, "fault", "part", part, "fault", name)
	began := time.Now()
	err := apply()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = append(l.faults, appliedFault{part, name, load.Interval{From: began, To: time.Now()}})
	switch {
	case err == nil:
		l.hits[name]++
	case errors.Is(err, errMissed), errors.Is(err, os.ErrProcessDone): // afterPause checks why a process exited.
		l.hits[name] += 0 // List the fault even if it never takes effect.
	default:
		return err
	}
	return nil
}
