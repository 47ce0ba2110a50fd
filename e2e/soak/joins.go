package soak

import (
	"errors"
	"fmt"
	"sync/atomic"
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
func Joins(s *harness.Scope, programs harness.Local, cfg JoinsConfig) {
	var passed, killed, writes atomic.Int64
	defer func() { // Print the totals after Ctrl-C too.
		fmt.Printf("%d of %d clusters grew from 1 to 5, with %d joiners killed, and kept all of their %d acknowledged writes\n",
			passed.Load(), cfg.Runs, killed.Load(), writes.Load())
	}()
	errs := make([]error, cfg.Runs)
	s.Parallel(cfg.Parallel, func(first int) {
		for i := first; i < cfg.Runs && s.Ctx.Err() == nil; i += cfg.Parallel {
			seed := cfg.Seed + uint64(i)
			plan := kills(seed)
			g, err := Grow(s.Ctx, programs, AtOnce(plan))
			if err != nil {
				fmt.Printf("FAIL seed %d\n", seed)
				errs[i] = fmt.Errorf("%w\nrepeat it with: make soak SOAKFLAGS='--lanes joins --runs 1 --seed %d'", err, seed)
				continue
			}
			fmt.Printf("ok   seed %d: %.1fs, %d writes, kills %v\n", seed, g.Elapsed.Seconds(), g.Writes, plan)
			passed.Add(1)
			killed.Add(int64(len(plan)))
			writes.Add(int64(g.Writes))
		}
	})
	s.Must(errors.Join(errs...))
}
