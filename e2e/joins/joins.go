// Package joins grows etcd clusters again and again, killing joiners at seeded steps.
package joins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/lab"
)

// A Kill is when a joiner is killed, and for how long. The zero value is never.
type Kill struct {
	// After is a line of its log, and Delay the time from that.
	After          string
	Delay, Absence time.Duration
}

// Steps are what a joiner logs on its way.
var Steps = []string{"claimed the name", "recorded the intent", "added as a learner", "starting etcd", lab.Running, "msg=promoting"}

// kills picks none, one or two joiners to kill.
func kills(seed uint64) map[int]Kill {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // It must repeat.
	picked := map[int]Kill{}
	for _, joiner := range random.Perm(Joiners)[:seed%3] {
		picked[joiner] = Kill{
			After: Steps[random.IntN(len(Steps))],
			Delay: time.Duration(random.IntN(15)) * time.Millisecond,
			// At once, or after its claims have expired and others may have removed it.
			Absence: time.Duration(random.IntN(2)) * 7 * time.Second,
		}
	}
	return picked
}

// Config describes a soak.
type Config struct {
	Runs, Parallel int
	Seed           uint64
}

// Run prints a line for each run, and fails if any did.
func Run(ctx context.Context, programs lab.Programs, cfg Config, out io.Writer) error {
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
