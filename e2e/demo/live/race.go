package live

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tenure/tenure/e2e/demo/report"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/races"
)

// runRace runs a race beside the platform, on an etcd or in a namespace of its own.
func (d *demo) runRace(s *harness.Scope, f form) string {
	named, err := races.Named(f.race)
	s.Must(err)
	d.say("Running %s with and without its guard: %s", f.race, named[0].Story)
	result := d.runner.Run(s.Ctx, named[0])
	s.Must(d.afterRace(s.Ctx))
	drawing, err := report.Drawing(result)
	s.Must(err)
	d.mu.Lock()
	d.race = drawing
	d.mu.Unlock()

	s.Require(result.Err() == nil, "%s", cmp.Or(result.Unguarded.Failure, result.Guarded.Failure, strings.Join(result.Guarded.Damage, "; "), "the usual way did no damage"))
	// Where a race runs against both services, the first lines are about tso, and begin with its name.
	damage := strings.Join(result.Unguarded.Damage[:min(len(result.Unguarded.Damage), 2)], ", and ")
	return strings.ReplaceAll(fmt.Sprintf("Written the usual way, %s; with Tenure, %s.", damage, cmp.Or(result.Guarded.SafeBehaviour...)), "tso: ", "")
}
