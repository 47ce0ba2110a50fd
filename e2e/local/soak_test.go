package local_test

import (
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/chaos"
)

func TestGuaranteesHoldThroughAShortSoak(t *testing.T) {
	ok(t, chaos.Run(t.Context(), programs, 1, 40*time.Second, t.Output()))
}
