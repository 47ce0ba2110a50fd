//go:build kind

package kind_test

import (
	"cmp"
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

func TestRaces(t *testing.T) {
	for _, race := range races.All() {
		t.Run(race.Name, func(t *testing.T) {
			result, err := races.RunOnKind(suite, cluster, race)
			if result.Repeat = repeat(t); cmp.Or(err, result.Err()) != nil {
				t.Fatalf("%v\n%v", err, result.Err())
			}
			t.Logf("unguarded: %q\nguarded: %q\n%d spans", result.Unguarded.Damage, result.Guarded.SafeBehaviour, len(result.Spans))
		})
	}
}
