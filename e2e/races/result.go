package races

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenure/tenure/e2e/harness/traces"
)

// An Outcome is what one run observed.
type Outcome struct {
	Damage []string
	// Instead describes the safe behaviour that the run observed when there was no damage.
	Instead []string
	// Failure says why there is no verdict: the script did not finish, or its trace is wrong.
	Failure string
	Logs    string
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

var errNotExercised = errors.New("no damage, so the race was not exercised")

// Err returns nil if the unguarded run showed damage and the guarded run none.
func (r Result) Err() error {
	var errs []error
	wrong := func(side string, o Outcome, problem string) {
		logs := o.Logs
		if r.Saved != "" {
			logs = "pod logs, events and spans are in " + r.Saved + "\n"
		}
		errs = append(errs, fmt.Errorf("%s, %s: %s\n%srepeat it with: %s", r.Name, side, problem, logs, r.Repeat))
	}
	if o := r.Unguarded; o.Failure != "" {
		wrong("unguarded", o, o.Failure)
	} else if len(o.Damage) == 0 {
		wrong("unguarded", o, errNotExercised.Error())
	}
	if o := r.Guarded; len(o.Damage) > 0 {
		wrong("guarded", o, strings.Join(o.Damage, "; "))
	} else if o.Failure != "" {
		wrong("guarded", o, o.Failure)
	}
	return errors.Join(errs...)
}
