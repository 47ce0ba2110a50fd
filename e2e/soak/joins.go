package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/harness"
)

// joinSteps are the lines that a joiner logs as it goes, and so the points at which it can be killed.
var joinSteps = []string{"claimed the name", "recorded the intent", "added as a learner", "starting etcd", harness.Running, "msg=promoting"}

// kills picks none, one or two joiners to kill.
func kills(seed uint64) map[int]Kill {
	rng := seeded(seed, 0)
	picked := map[int]Kill{}
	for _, joiner := range rng.Perm(joiners)[:seed%3] {
		picked[joiner] = Kill{
			After: joinSteps[rng.IntN(len(joinSteps))],
			Delay: time.Duration(rng.IntN(15)) * time.Millisecond,
			// Restart it at once, or after its claims have expired and another joiner may have removed it.
			Downtime: time.Duration(rng.IntN(2)) * 7 * time.Second,
		}
	}
	return picked
}

// JoinsConfig describes a run of [Joins].
type JoinsConfig struct {
	Runs, Parallel int
	Seed           uint64
}

// Joins calls [Grow] many times with random kills. It prints a line for each run, and fails if any did.
func Joins(ctx context.Context, programs harness.Local, cfg JoinsConfig, out io.Writer) error {
	var (
		runs                   sync.WaitGroup
		slots                  = make(chan struct{}, cfg.Parallel)
		mu                     sync.Mutex
		errs                   []error
		passed, killed, writes int
	)
	for i := 0; i < cfg.Runs && ctx.Err() == nil; i++ {
		slots <- struct{}{}
		runs.Go(func() {
			defer func() { <-slots }()
			seed := cfg.Seed + uint64(i)
			plan := kills(seed)
			g, err := Grow(ctx, programs, AtOnce(plan))

			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				fmt.Fprintf(out, "FAIL seed %d\n", seed)
				errs = append(errs, fmt.Errorf("%w\nrepeat it with: make soak SOAKFLAGS='--duration 0 --runs 1 --seed %d'", err, seed))
				return
			}
			passed, killed, writes = passed+1, killed+len(plan), writes+g.Writes
			fmt.Fprintf(out, "ok   seed %d: %.1fs, %d writes, kills %v\n", seed, g.Elapsed.Seconds(), g.Writes, plan)
		})
	}
	runs.Wait()
	fmt.Fprintf(out, "%d of %d clusters grew from 1 to 5, with %d joiners killed, and kept all of their %d acknowledged writes\n", passed, cfg.Runs, killed, writes)
	return errors.Join(append(errs, ctx.Err())...)
}
