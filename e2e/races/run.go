package races

import (
	"slices"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/traces"
)

// A run is one execution of a race's script, against either the guarded or the unguarded code.
// A step that fails ends the script, and leaves the run without a verdict.
type run struct {
	*harness.Testbed
	guarded bool
	traces  *traces.Collector

	// These are for a race on etcd.
	etcd        harness.EtcdFaults
	service     string // "tso" or "scheduling"
	brokenFence bool   // set only by [BrokenFence]

	outcome Outcome
	checks  []traceCheck
}

func (r *run) execute(script func(*run)) { r.outcome.fail(harness.Try(func() { script(r) })) }

// damageIf records damage, if it was observed.
func (r *run) damageIf(observed bool, format string, args ...any) {
	if observed {
		r.outcome.Damage = append(r.outcome.Damage, r.note("damage", format, args...))
	}
}

// instead records what happened in place of damage. It does nothing if the run has seen damage.
func (r *run) instead(format string, args ...any) {
	if len(r.outcome.Damage) == 0 {
		r.outcome.Instead = append(r.outcome.Instead, r.note("instead", format, args...))
	}
}

// startEither starts a shipped program in the guarded run, and in the unguarded run the subcommand
// of tenure-demo that stands in for it.
func (r *run) startEither(name string, shipped, unguarded []string, flags ...string) *harness.Process {
	if r.guarded {
		return r.Start(name, shipped[0], slices.Concat(shipped[1:], flags)...)
	}
	return r.Start(name, "tenure-demo", slices.Concat(unguarded, flags)...)
}
