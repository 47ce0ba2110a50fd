package soak

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/claim/election"
)

const (
	term = election.DefaultTerm
	// redial is a client's longest backoff before it dials a restarted member, plus its longest
	// backoff before it retries a failed request.
	redial = 700 * time.Millisecond
)

// An appliedFault is one fault, from when it was applied until it was undone.
type appliedFault struct {
	part, name string // part is "etcd", "stores" or the name of a process group
	load.Interval
}

// allowance returns how long the fault may delay a call for a timestamp. That leaves out the time in
// which etcd itself commits nothing, such as during its election, which a probe measures.
func (f appliedFault) allowance() time.Duration {
	switch {
	case f.name == memberKilled, f.name == allMembersKilled:
		return redial
	case f.part != "tso", f.name == clockStep:
		return 0
	case f.name == delayedReplies, f.name == duplicate:
		// An instance can keep its term throughout, and yet be unable to serve.
		return f.Length() + term
	default:
		return term
	}
}

// A timeline records everything that may explain a slow call.
type timeline struct {
	faults      []appliedFault
	etcdOutages []load.Interval
	slack       time.Duration
}

// A gap is a slow call for a timestamp.
type gap struct {
	load.Interval
	allowed time.Duration
	active  []string // the names of the faults that were active during the call
}

// used returns the share of its allowance that the gap took.
func (g gap) used() float64 { return g.Length().Seconds() / g.allowed.Seconds() }

// explain adds up how long a call may take. A fault counts as active for one term length after it
// is undone, because the term that it disrupted can take that long to expire.
func (t timeline) explain(call load.Interval) gap {
	g := gap{Interval: call, allowed: t.slack}
	for _, f := range t.faults {
		if (f.part == "tso" || f.part == "etcd") && call.Overlaps(load.Interval{From: f.From, To: f.To.Add(term)}) {
			g.allowed += f.allowance()
			g.active = append(g.active, f.name)
		}
	}
	for _, outage := range t.etcdOutages {
		g.allowed += call.Common(outage).Length()
	}
	return g
}

// judge prints the gaps that came closest to their allowance, and fails if any went past it.
func (t timeline) judge(calls []load.Interval, table io.Writer) error {
	const maxRows = 8
	var all, worst []gap
	for _, call := range calls {
		all = append(all, t.explain(call))
	}
	slices.SortFunc(all, func(a, b gap) int { return cmp.Compare(b.used(), a.used()) })
	var errs []error
	fmt.Fprint(table, "\nGAP, BY ACTIVE FAULTS\tTOOK\tALLOWED\n")
	for _, g := range all {
		// Every caller sees the same gap, so show overlapping ones only once.
		if len(worst) == maxRows || slices.ContainsFunc(worst, func(shown gap) bool { return shown.Overlaps(g.Interval) }) {
			continue
		}
		worst = append(worst, g)
		faults := cmp.Or(strings.Join(g.active, ", "), "none")
		fmt.Fprintf(table, "%s\t%.2fs\t%.2fs\n", faults, g.Length().Seconds(), g.allowed.Seconds())
		if g.used() > 1 {
			errs = append(errs, fmt.Errorf("no timestamp for %.2fs from %s, but only %.2fs is allowed (active faults: %s)",
				g.Length().Seconds(), g.From.Format("15:04:05.000"), g.allowed.Seconds(), faults))
		}
	}
	return errors.Join(errs...)
}
