package chaos

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/load"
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

// A fault is applied and undone by one call.
type fault struct {
	name  string
	apply func(context.Context, dice) error
}

// errMissed means that a fault found nothing to act on, and does not count.
var errMissed = errors.New("missed")

// dice are one fault's own, so that a seed gives the same faults whatever each one finds.
type dice struct{ *rand.Rand }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

// wait passes a random time of up to limit.
func (d dice) wait(ctx context.Context, limit time.Duration) { sleep(ctx, d.upTo(limit)) }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// A lane applies faults to one part of the platform, one after another. Lanes run at once.
type lane struct {
	name   string
	faults []fault
	// calm is the longest pause between two, and mend runs after each pause.
	calm time.Duration
	mend func() error
}

// run goes through the faults in random order, again and again, until ctx ends.
func (l lane) run(ctx context.Context, random *rand.Rand, log *faultLog) error {
	for {
		for _, i := range random.Perm(len(l.faults)) {
			f, d := l.faults[i], dice{rand.New(rand.NewPCG(random.Uint64(), 0))} //nolint:gosec // It must repeat.
			d.wait(ctx, l.calm)
			if err := l.mend(); err != nil || ctx.Err() != nil {
				return err
			}
			if err := log.apply(ctx, l.name, f.name, func() error { return f.apply(ctx, d) }); err != nil {
				return err
			}
		}
	}
}

// A faultLog is the faults of all lanes so far.
type faultLog struct {
	mu     sync.Mutex
	faults []appliedFault // with those that missed, which may have had an effect by then
	hits   map[string]int // by name
}

func (l *faultLog) apply(ctx context.Context, lane, name string, apply func() error) error {
	slog.DebugContext(ctx, "fault", "lane", lane, "fault", name)
	began := time.Now()
	err := apply()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = append(l.faults, appliedFault{lane, name, load.Interval{From: began, To: time.Now()}})
	switch {
	case err == nil:
		l.hits[name]++
	case errors.Is(err, errMissed), errors.Is(err, os.ErrProcessDone): // mend looks into that.
		l.hits[name] += 0
	default:
		return err
	}
	return nil
}
