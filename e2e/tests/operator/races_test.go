package operator_test

import (
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

func TestRaces(t *testing.T) {
	runner, err := races.NewRunner(t.Context(), programs)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	for _, race := range races.All() {
		if race.Kubernetes {
			t.Run(race.Name, func(t *testing.T) {
				if err := runner.Run(t.Context(), race).Err(); err != nil {
					t.Error(err)
				}
			})
		}
	}
}
