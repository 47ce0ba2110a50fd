package operator_test

import (
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/soak"
)

func TestGuaranteesHoldThroughAShortSoakOnKubernetes(t *testing.T) {
	// The slack is wide because tests share their machine.
	cfg := soak.FaultsConfig{Seed: 1, Duration: 15 * time.Second, Slack: 5 * time.Second}
	if err := soak.Kubernetes(t.Context(), programs, "", cfg, t.Output()); err != nil {
		t.Fatal(err)
	}
}
