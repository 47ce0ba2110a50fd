package services_test

import (
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/soak"
)

func TestGuaranteesHoldThroughAShortSoak(t *testing.T) {
	// The slack is wide because tests share their machine. "make soak" and "make bench" judge speed.
	cfg := soak.FaultsConfig{Seed: 1, Duration: 40 * time.Second, Slack: 5 * time.Second}
	if err := soak.Faults(t.Context(), programs, cfg, t.Output()); err != nil {
		t.Fatal(err)
	}
}
