package local_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

func TestRacesDoDamageOnlyWithoutTheGuards(t *testing.T) {
	for _, race := range races.OnEtcd() {
		t.Run(race.Name, func(t *testing.T) {
			ok(t, race.Run(t.Context(), programs).Err())
		})
	}
}
