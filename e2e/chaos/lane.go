package chaos

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"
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

// wait passes a random time of up to limit.
func (d dice) wait(ctx context.Context, limit time.Duration) {
	sleep(ctx, time.Duration(d.Int64N(int64(limit))))
}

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
func (l lane) run(ctx context.Context, random *rand.Rand) (applied map[string]int, err error) {
	applied = map[string]int{}
	for {
		for _, i := range random.Perm(len(l.faults)) {
			f, d := l.faults[i], dice{rand.New(rand.NewPCG(random.Uint64(), 0))} //nolint:gosec // It must repeat.
			d.wait(ctx, l.calm)
			if err := l.mend(); err != nil || ctx.Err() != nil {
				return applied, err
			}
			slog.DebugContext(ctx, "fault", "lane", l.name, "fault", f.name)
			switch err := f.apply(ctx, d); {
			case err == nil:
				applied[f.name]++
			case errors.Is(err, errMissed), errors.Is(err, os.ErrProcessDone): // mend looks into that.
				applied[f.name] += 0
			default:
				return applied, err
			}
		}
	}
}
