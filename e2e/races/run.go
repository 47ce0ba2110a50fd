package races

import (
	"strings"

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
}

// damageIf records damage, if it was observed.
func (r *run) damageIf(observed bool, format string, args ...any) {
	if observed {
		r.outcome.Damage = append(r.outcome.Damage, r.note("damage", format, args...))
	}
}

// otherwiseSafe follows the calls of damageIf. If none of them has recorded damage, it records the
// safe behaviour that the script saw.
func (r *run) otherwiseSafe(format string, args ...any) {
	if len(r.outcome.Damage) == 0 {
		r.outcome.SafeBehaviour = append(r.outcome.SafeBehaviour, r.note("safe", format, args...))
	}
}

// startVariant starts the guarded or the unguarded variant of a program. guarded is the command
// line of a shipped program. unguarded is a subcommand of tenure-demo, with its arguments. flags
// are appended to whichever is started.
func (r *run) startVariant(name, guarded, unguarded string, flags ...string) *harness.Process {
	command := strings.Fields("tenure-demo " + unguarded)
	if r.guarded {
		command = strings.Fields(guarded)
	}
	return r.Start(name, command[0], append(command[1:], flags...)...)
}
