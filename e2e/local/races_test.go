package local_test

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

func TestRacesDoDamageOnlyWithoutTheGuards(t *testing.T) {
	venue, err := races.Local(t.Context(), programs)
	ok(t, err)
	defer venue.Close()
	for _, race := range races.OnEtcd() {
		t.Run(race.Name, func(t *testing.T) {
			ok(t, venue.Run(t.Context(), race).Err())
		})
	}
	t.Run("but a broken fence shows as damage", func(t *testing.T) {
		got := venue.Run(t.Context(), races.BrokenFence()).Guarded
		if len(got.Damage) != 1 || !strings.Contains(got.Damage[0], "obeyed token") {
			t.Errorf("the damage is %q, and the failure %q\n%s", got.Damage, got.Failure, got.Logs)
		}
	})
}
