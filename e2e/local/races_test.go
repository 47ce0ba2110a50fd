package local_test

import (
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
}
