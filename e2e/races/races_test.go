package races_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

// The races themselves run in e2e/tests, which builds the programs.
func TestOnlyDamageWithoutGuardsAndNoneWithThemPasses(t *testing.T) {
	clean, damaged := races.Outcome{}, races.Outcome{Damage: []string{"two primaries"}}
	unfinished := races.Outcome{Damage: damaged.Damage, Failure: "timed out"}
	if err := (races.Result{Unguarded: damaged, Guarded: clean}).Err(); err != nil {
		t.Error(err)
	}
	for name, result := range map[string]races.Result{
		"not exercised":        {Unguarded: clean, Guarded: clean},
		"not prevented":        {Unguarded: damaged, Guarded: damaged},
		"unguarded unfinished": {Unguarded: unfinished, Guarded: clean},
		"guarded unfinished":   {Unguarded: damaged, Guarded: races.Outcome{Failure: unfinished.Failure}},
	} {
		if result.Err() == nil {
			t.Errorf("%s: passed", name)
		}
	}
}
