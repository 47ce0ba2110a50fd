package local_test

import (
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/chaos"
)

func TestGuaranteesHoldThroughAShortSoak(t *testing.T) {
	// The slack is wide because tests share their machine. "make soak" and "make bench" judge speed.
	ok(t, chaos.Run(t.Context(), programs, chaos.Config{Seed: 1, Duration: 40 * time.Second, Slack: 5 * time.Second}, t.Output()))
}
