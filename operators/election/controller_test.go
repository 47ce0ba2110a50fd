package election_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"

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

func TestStartUpEndsWithItsContextWhileTheServerIsSilent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer silent.Close()
	cfg := election.Config{Rules: ballot.Rules{Window: time.Second}, CollectAfter: time.Minute, Events: &events.FakeRecorder{}, Logger: slog.Default()}
	if _, err := election.New(ctx, &rest.Config{Host: silent.URL}, cfg); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
