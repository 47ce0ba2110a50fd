package bench

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
)

// failover measures the longest call for a timestamp while the primary changes.
func failover(r run) {
	for _, term := range []time.Duration{2 * time.Second, 500 * time.Millisecond} {
		r.isolated(func(r run) { failoverWithTerm(r, term) })
	}
}

func failoverWithTerm(r run, term time.Duration) {
	r.startEtcd(3)
	service := r.StartService("tso", 3, "--term="+term.String())
	callers := load.Start(r.Scope, 4, load.NewClient(r.Scope, tso.Config{Endpoints: service.Endpoints()}).Get)

	faults, gaps := []harness.Fault{harness.Kill, harness.Terminate, harness.Handover}, map[string]sample{}
	interleave(r.Rounds, func(fault harness.Fault) {
		// Apply the fault at a random point between two pulses.
		time.Sleep(term/4 + rand.N(term/4)) //nolint:gosec // It is not a secret.
		callers.Gap()                       // Start a new measurement.
		service.FailOver(fault, func() { gaps[fault.Name] = append(gaps[fault.Name], callers.Gap().Seconds()) })
	}, faults...)

	flag := fmt.Sprintf(", `--term %v`", term)
	for _, fault := range faults {
		gap, limit := gaps[fault.Name], term.Seconds()+0.3
		if fault.Clean {
			limit = gaps[harness.Kill.Name].median() / 10
		}
		r.check("gap after "+fault.Name+flag, medianAndWorst(gap), "", "≤ "+inSeconds(limit), gap.median() <= limit)
	}
	r.checkCalls("failed calls during failovers"+flag, callers)
}

// checkCalls stops the callers, and adds a row for their failed calls. A timestamp that was
// repeated or out of order ends the whole benchmark.
func (r run) checkCalls(measure string, callers *load.Load) {
	seen := callers.Stop()
	r.check(measure, fmt.Sprintf("%d of %d", seen.Failed, seen.Calls), "", "0", seen.Failed == 0)
	r.Must(seen.Violation())
}
