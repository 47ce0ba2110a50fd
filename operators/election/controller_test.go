package election_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/operators/election"
	"github.com/tenure/tenure/operators/election/ballot"
)

// The controller itself is tested in e2e/tests/election.
func TestConfigWithoutEventsOrALoggerIsRefused(t *testing.T) {
	cfg := election.Config{Rules: ballot.Rules{Window: time.Second}, CollectAfter: time.Minute}
	if _, err := election.New(t.Context(), &rest.Config{Host: "://"}, cfg); err == nil || !strings.Contains(err.Error(), "are required") {
		t.Errorf("got %v", err)
	}
}
