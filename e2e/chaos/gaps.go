package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/load"
	"github.com/tenure/tenure/libs/claim/election"
)

const (
	term = election.DefaultTerm
	// redial covers a client's longest pauses before it dials a restarted member, and before it
	// repeats a request that failed.
	redial = 700 * time.Millisecond
)

// An appliedFault is one fault, from when it was applied until it was undone.
type appliedFault struct {
	lane, name string
	load.Interval
}

// cost returns how long the fault may keep callers from a timestamp. The time in which etcd
// itself commits nothing, such as its election, is not part of that: it is measured.
func (f appliedFault) cost() time.Duration {
	switch {
	case f.name == memberKilled, f.name == allMembersKilled:
		return redial
	case f.lane != "tso", f.name == clockStep:
		return 0
	case f.name == delayedReplies, f.name == duplicate:
		// An instance can keep its term throughout, and yet be unable to serve.
		return f.Length() + term
	default:
		return term
	}
}

// A timeline is all that may excuse a gap in service.
type timeline struct {
	faults      []appliedFault
	etcdOutages []load.Interval
	slack       time.Duration
}

// A gap is a slow call for a timestamp.
type gap struct {
	load.Interval
	allowed time.Duration
	inForce []string
}

// used returns the share of its allowance that the gap took.
func (g gap) used() float64 { return g.Length().Seconds() / g.allowed.Seconds() }

// explain adds up what a call may take. A fault stays in force for a term after it is undone,
// because the term that it damaged can last that long.
func (t timeline) explain(call load.Interval) gap {
	g := gap{Interval: call, allowed: t.slack}
	for _, f := range t.faults {
		if (f.lane == "tso" || f.lane == "etcd") && call.Overlaps(load.Interval{From: f.From, To: f.To.Add(term)}) {
			g.allowed += f.cost()
			g.inForce = append(g.inForce, f.name)
		}
	}
	for _, outage := range t.etcdOutages {
		g.allowed += call.Shared(outage)
	}
	return g
}

// judge prints the gaps that came closest to their allowance, and fails if any went past it.
func (t timeline) judge(calls []load.Interval, table io.Writer) error {
	const most = 8
	var all, worst []gap
	for _, call := range calls {
		all = append(all, t.explain(call))
	}
	slices.SortFunc(all, func(a, b gap) int { return cmp.Compare(b.used(), a.used()) })
	var errs []error
	fmt.Fprint(table, "\nGAP, BY FAULTS IN FORCE\tTOOK\tALLOWED\n")
	for _, g := range all {
		// Every caller sees the same gap.
		if len(worst) == most || slices.ContainsFunc(worst, func(shown gap) bool { return shown.Overlaps(g.Interval) }) {
			continue
		}
		worst = append(worst, g)
		faults := cmp.Or(strings.Join(g.inForce, ", "), "none")
		fmt.Fprintf(table, "%s\t%.2fs\t%.2fs\n", faults, g.Length().Seconds(), g.allowed.Seconds())
		if g.used() > 1 {
			errs = append(errs, fmt.Errorf("no timestamp for %.2fs from %s, but only %.2fs is allowed (faults in force: %s)",
				g.Length().Seconds(), g.From.Format("15:04:05.000"), g.allowed.Seconds(), faults))
		}
	}
	return errors.Join(errs...)
}
