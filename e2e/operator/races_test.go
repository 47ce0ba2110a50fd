package operator_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

func TestRaces(t *testing.T) {
	venue, err := races.Local(t.Context(), programs)
	if err != nil {
		t.Fatal(err)
	}
	defer venue.Close()
	for _, race := range races.All() {
		if race.Kubernetes {
			t.Run(race.Name, func(t *testing.T) {
				if err := venue.Run(t.Context(), race).Err(); err != nil {
					t.Error(err)
				}
			})
		}
	}
}
