package services_test

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/e2e/races"
)

func TestRacesDoDamageOnlyWithoutTheGuards(t *testing.T) {
	runner, err := races.NewRunner(t.Context(), programs)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	for _, race := range races.OnEtcd() {
		t.Run(race.Name, func(t *testing.T) {
			if err := runner.Run(t.Context(), race).Err(); err != nil {
				t.Error(err)
			}
		})
	}
	t.Run("but a broken fence shows as damage", func(t *testing.T) {
		got := runner.Run(t.Context(), races.BrokenFence()).Guarded
		if len(got.Damage) != 1 || !strings.Contains(got.Damage[0], "obeyed token") {
			t.Errorf("the damage is %q, and the failure %q\n%s", got.Damage, got.Failure, got.Logs)
		}
	})
}
