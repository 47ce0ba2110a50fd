package races

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tenure/tenure/e2e/harness/traces"
)

// An Outcome is what one run of a race, guarded or unguarded, observed.
type Outcome struct {
	Damage []string
	// SafeBehaviour describes what the run observed when there was no damage.
	SafeBehaviour []string
	// Failure says why there is no verdict: the script did not finish, or its trace is wrong.
	Failure string
	Logs    string

	checks []traceCheck // what the script expects of the trace
}

// Verdict is ERROR, DAMAGE or safe.
func (o Outcome) Verdict() string {
	switch {
	case o.Failure != "":
		return "ERROR"
	case len(o.Damage) > 0:
		return "DAMAGE"
	default:
		return "safe"
	}
}

// fail records err, unless it is nil or an earlier failure is recorded.
func (o *Outcome) fail(err error) {
	if err != nil && o.Failure == "" {
		o.Failure = err.Error()
	}
}

// unguardedProblem says why an unguarded run does not pass, or returns "" if it does.
func (o Outcome) unguardedProblem() string {
	if o.Verdict() == "safe" {
		return "no damage, so the race was not exercised"
	}
	return o.Failure
}

// A Result has both runs of a race. It travels from the runner pod on kind as JSON.
type Result struct {
	Name               string
	Unguarded, Guarded Outcome
	TraceID            string
	Spans              traces.Spans
	// Repeat is the command that runs it again.
	Repeat string
	// Saved is the folder with the logs and events of a failure on kind.
	Saved string
}

// Err returns nil if the unguarded run showed damage and the guarded run none.
func (r Result) Err() error {
	explain := func(side, problem, logs string) error {
		if problem == "" {
			return nil
		}
		if r.Saved != "" {
			logs = "pod logs, events and spans are in " + r.Saved + "\n"
		}
		return fmt.Errorf("%s, %s: %s\n%srepeat it with: %s", r.Name, side, problem, logs, r.Repeat)
	}
	return errors.Join(
		explain("unguarded", r.Unguarded.unguardedProblem(), r.Unguarded.Logs),
		explain("guarded", cmp.Or(strings.Join(r.Guarded.Damage, "; "), r.Guarded.Failure), r.Guarded.Logs))
}
